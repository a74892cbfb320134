#include "python/src/errors.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>

#include "hipjit/error.h"

namespace hipjit::python {
namespace {

// In the order of ErrorCode, which starts at 1.
constexpr auto kCodeNames =
    std::to_array<std::string_view>({"invalid_argument", "io", "unknown_target", "unknown_kernel", "compile_failed",
                                     "compiler_crashed", "timed_out", "no_compiler", "not_cached", "limit_exceeded",
                                     "signature_mismatch", "no_device", "driver", "out_of_memory", "unsupported"});
static_assert(kCodeNames.size() == static_cast<std::size_t>(ErrorCode::kUnsupported));

// A copy of the dictionary of hipjit._errors, since nothing can be imported once Python exits. It is never released.
nb::handle error_classes;

nb::object error_class(const char* name) { return error_classes[name]; }

// Makes the exception without its class's __init__. Python code could give up the GIL, and if Python exits meanwhile, a
// thread that is in a catch block cannot be saved.
nb::object to_python(const Error& error) {
  const auto* failed = dynamic_cast<const CompileError*>(&error);
  const auto* exceeded = dynamic_cast<const LimitError*>(&error);
  const nb::object type = error_class(failed != nullptr                               ? "CompileError"
                                      : exceeded != nullptr                           ? "LimitError"
                                      : error.code() == ErrorCode::kSignatureMismatch ? "ArgumentError"
                                                                                      : "Error");
  nb::object raised = type.attr("__new__")(type, to_text(error.what()));
  raised.attr("code") = to_text(kCodeNames.at(static_cast<std::size_t>(error.code()) - 1));
  if (failed != nullptr) raised.attr("log") = to_text(failed->log());
  if (exceeded != nullptr) {
    raised.attr("requested") = exceeded->requested();
    raised.attr("allowed") = exceeded->allowed();
  }
  return raised;
}

}  // namespace

void translate_errors() {
  error_classes = nb::module_::import_("hipjit._errors").attr("__dict__").attr("copy")().release();
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interruption& interruption) {
      PyErr_SetObject(interruption.raised.type().ptr(), interruption.raised.value().ptr());
    } catch (const Error& error) {
      const nb::object raised = to_python(error);
      PyErr_SetObject(raised.type().ptr(), raised.ptr());
    }
  });
}

void rethrow_for_library(nb::python_error& raised) {
  if (!raised.matches(PyExc_Exception)) {
    raised.restore();
    throw Interruption();
  }
  // PyTorch's is no MemoryError, and CuPy's is.
  if (raised.matches(PyExc_MemoryError) || type_of(raised.value()).ends_with("OutOfMemoryError")) {
    const std::string cause = nb::str(raised.value()).c_str();
    throw Error(ErrorCode::kOutOfMemory, cause.empty() ? "out of memory" : cause.substr(0, cause.find('\n')));
  }
  if (!raised.matches(error_class("Error"))) throw std::move(raised);
  const nb::handle value = raised.value();
  const auto* name = std::ranges::find(kCodeNames, nb::cast<std::string>(value.attr("code")));
  if (name == kCodeNames.end()) throw std::move(raised);
  const auto code = static_cast<ErrorCode>(name - kCodeNames.begin() + 1);
  const std::string message = nb::str(value).c_str();
  if (raised.matches(error_class("CompileError"))) {
    throw CompileError(code, message.substr(0, message.find('\n')), nb::cast<std::string>(value.attr("log")));
  }
  if (raised.matches(error_class("LimitError"))) {
    throw LimitError(message, nb::cast<std::uint64_t>(value.attr("requested")),
                     nb::cast<std::uint64_t>(value.attr("allowed")));
  }
  throw Error(code, message);
}

nb::str to_text(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

std::string type_of(nb::handle value) { return nb::inst_name(value).c_str(); }

}  // namespace hipjit::python
