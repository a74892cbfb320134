#pragma once

#include "tests/launch/backends.h"

namespace hipjit::test {

class TuningFixture : public Backend {
 protected:
  using Launch = std::function<void(int way, const Stream&)>;

  // Only right candidates may win, so no test depends on a timing.
  int tune(const std::vector<int>& ways, const Launch& launch, const TuneOptions& options = {}) {
    const auto prepare = [&](const Choice& choice) -> Trial {
      return [&, way = choice["way"]](const Stream& on) { launch(way, on); };
    };
    return program("").tune(device(), cat(++tunings_), {{"way", ways}}, prepare, options)["way"];
  }
  template <class Signature>
  Kernel<Signature> kernel(const std::string& text) {
    return program(text).template kernel<Signature>(device(), "k");
  }
  // y = x + error in the first `n` elements.
  auto copier() {
    return kernel<void(const float*, float*, int, float)>(
        "__global__ void k(const float* x, float* y, int n, float error) { if (threadIdx.x < n) y[threadIdx.x] = "
        "x[threadIdx.x] + error; }");
  }

  const std::vector<float> values{1, 2, 3, 4};

 private:
  int tunings_ = 0;
};

}  // namespace hipjit::test
