#pragma once

#include <nanobind/nanobind.h>

namespace hipjit::python {

// Adds what Program.tune() and Program.autotune() need to the module.
void bind_tuning(nanobind::module_& module);

}  // namespace hipjit::python
