// Reads the arrays of PyTorch, CuPy, JAX, numpy and others, through DLPack, the CUDA array interface or the buffer
// protocol.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "hipjit/device.h"
#include "hipjit/launch/known_memory.h"
#include "python/src/parameter.h"

namespace hipjit::python {

// A device as DLPack names it.
using DlpackDevice = nb::dlpack::device;
DlpackDevice dlpack_device_of(const Device& device);
// Such as "hip:1".
std::string name_of(const DlpackDevice& device);
bool can_reach(const DlpackDevice& from, const DlpackDevice& memory);

enum class Library : std::uint8_t { kOther, kTorch, kCupy, kNumpy, kJax };
Library library_of(nb::handle value);

struct Array {
  // Strides are in units of `unit` bytes, and null means C's order.
  void set_layout(std::span<const std::int64_t> shape, const std::int64_t* strides, std::int64_t unit,
                  std::int64_t item_bytes);
  [[nodiscard]] bool is_empty() const { return end == begin; }
  [[nodiscard]] MemoryRange range() const;
  // For tuning. `value` is the array itself.
  [[nodiscard]] KnownMemory memory(nb::handle value) const;

  void* data = nullptr;
  std::optional<Dtype> dtype{};  // empty for an array of structs
  DlpackDevice device{};
  // Of its lowest byte and past its highest, from `data`.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  bool is_contiguous = true;  // in C's order
  bool is_read_only = false;
  nb::ndarray<nb::ro> exported{};  // what keeps `data` valid, unless the value itself does
};

// Where a kernel will run.
struct Queue {
  const Device& device;
  DlpackDevice dlpack_device;
  void* stream;
  bool is_arrays_own;  // it is the current stream of those arrays that are PyTorch's or CuPy's
};

// Empty if the value is no array. Work that is to fill the array comes before the queue's later work, but for a
// PyTorch tensor, where that is the caller's concern as it is in PyTorch. Throws Refusal.
std::optional<Array> read_array(nb::handle value, Library library, const Queue& queue);
// The same, for the libraries whose arrays can be read with no queue. Empty for any other.
std::optional<Array> peek_at_array(nb::handle value, Library library);

Array read_capsule(nb::handle capsule);
// Of numpy's type. Empty for one that is no number here. Throws Refusal for one that no kernel can take.
std::optional<Dtype> dtype_of_numpy_type(nb::object type);

// The array in what hipjit.strided() has given, or an invalid handle for any other value.
nb::object array_in_strided(nb::handle value);

}  // namespace hipjit::python
