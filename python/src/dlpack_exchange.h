// The table of C functions through which DLPack 1.3 lets a library lend its arrays without making a capsule.
#pragma once

#include <nanobind/ndarray.h>

#include <array>
#include <cstdint>

namespace hipjit::python {

// DLPackExchangeAPI.
struct DlpackExchange {
  // Null unless the class of arrays has such a table. The table lives as long as the process.
  static const DlpackExchange* of(nanobind::handle type) {
    constexpr const char* kName = "dlpack_exchange_api";
    const nanobind::object capsule = nanobind::getattr(type, "__dlpack_c_exchange_api__", nanobind::none());
    if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
    const auto* table = static_cast<const DlpackExchange*>(PyCapsule_GetPointer(capsule.ptr(), kName));
    return table->major_version == 1 && table->view != nullptr ? table : nullptr;
  }

  std::uint32_t major_version;
  std::uint32_t minor_version;
  const void* older_table;
  std::array<void (*)(), 3> owning_functions;
  // Describes the array without keeping it alive or waiting for it. Returns -1 with an exception set if it cannot.
  int (*view)(void* array, nanobind::dlpack::dltensor* description);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

}  // namespace hipjit::python
