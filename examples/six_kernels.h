// The kernels of kernels/, each with a launch and a CPU reference.
#pragma once

#include <string>
#include <vector>

#include "hipjit/hipjit.h"

namespace examples {

struct Example {
  std::string file;
  std::string kernel;
  std::vector<std::string> options;
  // Launches it. Returns the largest error of any result, relative to the reference.
  double (*run)(const hipjit::Program&, const hipjit::Device&);
};

// What rounding in another order can explain.
inline constexpr double kTolerance = 1e-4;

// `folder` is kernels/. The options are those of its manifest.
std::vector<Example> six_kernels(const std::string& folder);

}  // namespace examples
