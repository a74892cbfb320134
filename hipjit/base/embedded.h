#pragma once

#include <string_view>

// Defines embedded_NAME(), which gives the bytes of the Bazel target embedded_data(name = "NAME").
#define HIPJIT_EMBEDDED(name)                                                      \
  extern "C" const char hipjit_##name##_begin[], hipjit_##name##_end[];            \
  static std::string_view embedded_##name() {                                      \
    return {static_cast<const char*>(hipjit_##name##_begin), hipjit_##name##_end}; \
  }
