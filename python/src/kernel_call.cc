// Kernel.__call__.
#include "hipjit/base/text.h"
#include "hipjit/launch/function.h"
#include "python/src/helpers.h"
#include "python/src/kernel.h"
#include "python/src/tensors.h"

namespace hipjit::python {
namespace {

void launch_from_python(const PythonKernel& kernel, PyObject* positional, PyObject* keywords) {
  refuse_torch_tracing();
  const auto count = static_cast<std::size_t>(PyTuple_Size(positional));
  detail::Scratch<nb::handle, 32> values(count);
  for (std::size_t i = 0; i < count; ++i) values.data()[i] = PyTuple_GetItem(positional, static_cast<Py_ssize_t>(i));
  nb::handle grid = count > 0 ? values.data()[0] : nb::handle();
  nb::handle block = count > 1 ? values.data()[1] : nb::handle();
  nb::handle stream = Py_None;
  LaunchConfig config;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t place = 0; keywords != nullptr && PyDict_Next(keywords, &place, &key, &value) != 0;) {
    const std::string_view name = nb::borrow<nb::str>(key).c_str();
    if (name == "stream") {
      stream = value;
    } else if (name == "shared_bytes") {
      if (!nb::try_cast(nb::handle(value), config.shared_bytes))
        throw nb::type_error("shared_bytes must be an integer of at least 0");
    } else if (name == "cooperative") {
      if (!nb::try_cast(nb::handle(value), config.cooperative))
        throw nb::type_error("cooperative must be True or False");
    } else if (name == "cluster") {
      config.cluster = to_dim3(value, "cluster");
    } else if (name == "grid" && !grid.is_valid()) {
      grid = value;
    } else if (name == "block" && !block.is_valid()) {
      block = value;
    } else {
      throw nb::type_error(
          cat("a launch takes the keywords shared_bytes, stream, cluster and cooperative, and not ", quote(name))
              .c_str());
    }
  }
  if (!grid.is_valid() || !block.is_valid())
    throw nb::type_error("a launch takes a grid and a block, and then the kernel's arguments");
  config.grid = to_dim3(grid, "grid");
  config.block = to_dim3(block, "block");
  kernel.launch(config, std::span(values.data(), count).subspan(std::min<std::size_t>(count, 2)), stream);
}

PyObject* call_kernel(PyObject* self, PyObject* positional, PyObject* keywords) {
  std::exception_ptr failure;
  try {
    if (!nb::inst_ready(self)) throw nb::type_error("a Kernel comes from Program.kernel()");
    launch_from_python(*nb::inst_ptr<PythonKernel>(self), positional, keywords);
    return nb::none().release().ptr();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  // nanobind translates only what leaves a function of its own.
  const nb::object raise = nb::cpp_function([&failure] { std::rethrow_exception(failure); });
  return PyObject_CallNoArgs(raise.ptr());
}

}  // namespace

const PyType_Slot* kernel_slots() {
  static const std::array<PyType_Slot, 2> kSlots{{{Py_tp_call, reinterpret_cast<void*>(&call_kernel)}, {0, nullptr}}};
  return kSlots.data();
}

Dim3 to_dim3(nb::handle value, const char* what) {
  const auto refuse = [&] {
    throw Error(ErrorCode::kInvalidArgument,
                cat(what, " must be an integer, or a tuple of up to three, not ", nb::repr(value).c_str()));
  };
  // A number that is too large stays too large, for the launch to refuse with the limit.
  const auto size_in = [&](nb::handle number) {
    if (PyIndex_Check(number.ptr()) == 0) refuse();
    const Py_ssize_t size = PyNumber_AsSsize_t(number.ptr(), nullptr);
    if (size == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return size;
  };
  if (PyLong_CheckExact(value.ptr())) return {size_in(value)};
  if (!PyTuple_Check(value.ptr()) && !PyList_Check(value.ptr())) return {size_in(value)};
  const std::size_t count = nb::len(value);
  if (count < 1 || count > 3) refuse();
  const auto at = [&](std::size_t i) { return i < count ? size_in(nb::object(value[i])) : 1; };
  return {at(0), at(1), at(2)};
}

}  // namespace hipjit::python
