// Reaching Python from the extension, at as little cost as a launch can bear.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>

#include "python/src/gil.h"

namespace hipjit::python {

// A member of a module, looked up once. It is never released, since Python may be gone before this is.
class Member {
 public:
  constexpr Member(const char* module, const char* name) : module_(module), name_(name) {}

  // Imports the module. None if that lacks the member.
  nb::handle get() {
    if (found_ == nullptr) found_ = nb::getattr(nb::module_::import_(module_), name_, nb::none()).release().ptr();
    return found_;
  }
  // Invalid until the application has imported the module. hipjit imports no array library.
  nb::handle if_imported() {
    if (found_ != nullptr) return found_;
    if (key_ == nullptr) key_ = PyUnicode_InternFromString(module_);
    const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), key_);
    if (module.is_valid()) found_ = nb::getattr(module, name_, nb::handle()).release().ptr();
    return found_;
  }
  // For a class.
  bool includes(nb::handle value) {
    const nb::handle type = if_imported();
    return type.is_valid() && PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
  }
  // For a function that is written in Python.
  nb::object operator()(const auto&... arguments) { return call(get(), nb::make_tuple(arguments...)); }

 private:
  const char* module_;
  const char* name_;
  PyObject* key_ = nullptr;
  PyObject* found_ = nullptr;
};

// For a function that is written in C. It builds no tuple.
template <class... Handles>
nb::object call_builtin(nb::handle function, Handles... arguments) {
  PyObject* result =
      unless_python_exits([&] { return PyObject_CallFunctionObjArgs(function.ptr(), arguments.ptr()..., nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// The library may copy and drop the result without the GIL.
inline std::shared_ptr<const nb::object> share(nb::object value) {
  const auto drop = [](const nb::object* kept) {
    const HeldGil gil;
    delete kept;
  };
  return {new nb::object(std::move(value)), drop};
}

inline void* pointer_from(nb::handle number) {
  return reinterpret_cast<void*>(nb::cast<std::uintptr_t>(number));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace hipjit::python
