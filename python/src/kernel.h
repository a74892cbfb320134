#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "hipjit/kernel.h"
#include "python/src/arrays.h"

namespace hipjit::python {

// A kernel that Python calls.
class PythonKernel {
 public:
  // `layouts` is a hipjit._layouts.Layouts, which knows the source's structs.
  PythonKernel(Kernel<> kernel, const Device& device, nb::object layouts);

  // `stream` is None, a number, or a library's stream.
  void launch(LaunchConfig config, std::span<const nb::handle> arguments, nb::handle stream) const;

  const Kernel<> kernel;
  const Device device;
  std::vector<Parameter> parameters;
  nb::object layouts;

 private:
  // An argument for a pointer, with hipjit.strided() taken off.
  struct Given {
    nb::handle value;
    Library library;
    bool is_strided;
  };
  struct StreamChoice {
    void* stream = nullptr;
    bool must_wait = false;      // an array's library knows nothing of that stream
    bool is_arrays_own = false;  // see Queue
  };
  struct Arrays;

  [[nodiscard]] StreamChoice choose_stream(std::span<const Given> arguments, nb::handle named) const;
  void write_argument(const Given& given, const Parameter& parameter, const Queue& queue, std::byte* place,
                      Arrays& arrays) const;
  void check_array(const Array& array, const Given& given, const Parameter& parameter) const;
  void check_array_of_structs(const Array& array, const Parameter& parameter) const;
  void keep_alive(std::span<const Given> arguments, nb::handle named, void* stream, Arrays& arrays) const;

  const DlpackDevice dlpack_device_;
  const bool is_host_;
  std::size_t packed_size_ = 0;
};

// The slots of its Python class. Calls take no detour through nanobind, which would cost a tenth of a launch.
const PyType_Slot* kernel_slots();

// Of a number, or of a sequence of up to three. `what` is "grid" or the like.
Dim3 to_dim3(nb::handle value, const char* what);

}  // namespace hipjit::python
