// hipjit's exceptions as Python's, and back.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "hipjit/base/interruption.h"

namespace hipjit::python {

namespace nb = nanobind;

// What a signal handler raised, or another exception that is no failure. A python_error can be raised in Python only
// once, and this any number of times.
struct Interruption : Interrupted {
  nb::python_error raised;
};

// From now on an Error that leaves a bound function is raised as the class of hipjit._errors that matches it.
void translate_errors();

// Throws a Python exception again: as an Error if it is a hipjit.Error, so that the library can tell what it means.
[[noreturn]] void rethrow_for_library(nb::python_error& raised);

// A compiler's log, or a path, need not be valid UTF-8.
nb::str to_text(std::string_view bytes);

// Such as "numpy.ndarray".
std::string type_of(nb::handle value);

}  // namespace hipjit::python
