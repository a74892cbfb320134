// The little of OpenCL that running a kernel takes. The library is loaded at run time, so that no build needs it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "hipjit/base/library.h"
#include "tools/bench/harness.h"

namespace hipjit::bench {

// Its objects live until the process ends.
class OpenCl {
 public:
  using Handle = void*;
  using Size = std::array<std::size_t, 2>;

  OpenCl(const std::string& library, const std::string& source) : library_(library) {
    constexpr std::uint64_t kCpu = 2;
    Handle platform = nullptr;
    check(call<int>("clGetPlatformIDs", 1U, &platform, nullptr));
    check(call<int>("clGetDeviceIDs", platform, kCpu, 1U, &device_, nullptr));
    context_ = make("clCreateContext", nullptr, 1U, &device_, nullptr, nullptr);
    queue_ = make("clCreateCommandQueue", context_, device_, std::uint64_t{0});
    const char* text = source.c_str();
    program_ = make("clCreateProgramWithSource", context_, 1U, &text, nullptr);
    check(call<int>("clBuildProgram", program_, 1U, &device_, "", nullptr, nullptr));
  }

  Handle buffer(const std::vector<float>& values) {
    constexpr std::uint64_t kCopyHostMemory = 1U << 5U;
    return make("clCreateBuffer", context_, kCopyHostMemory, values.size() * sizeof(float), values.data());
  }

  std::vector<float> download(Handle buffer, std::size_t count) {
    std::vector<float> values(count);
    check(call<int>("clEnqueueReadBuffer", queue_, buffer, 1U, std::size_t{0}, count * sizeof(float), values.data(), 0U,
                    nullptr, nullptr));
    return values;
  }

  template <class... Arguments>
  Handle kernel(const char* name, Arguments... arguments) {
    Handle made = make("clCreateKernel", program_, name);
    unsigned index = 0;
    (check(call<int>("clSetKernelArg", made, index++, sizeof arguments, &arguments)), ...);
    return made;
  }

  void run(Handle kernel, const Size& threads, const Size& block) {
    check(call<int>("clEnqueueNDRangeKernel", queue_, kernel, 2U, nullptr, threads.data(), block.data(), 0U, nullptr,
                    nullptr));
    check(call<int>("clFinish", queue_));
  }

 private:
  static void check(int status) { require(status == 0, "OpenCL's calls succeed"); }

  template <class Result, class... Arguments>
  Result call(const char* name, Arguments... arguments) {
    return library_.find<Result (*)(Arguments...)>(name)(arguments...);
  }

  template <class... Arguments>
  Handle make(const char* name, Arguments... arguments) {
    int status = 0;
    Handle made = call<Handle>(name, arguments..., &status);
    check(status);
    return made;
  }

  Library library_;
  Handle device_ = nullptr;
  Handle context_ = nullptr;
  Handle queue_ = nullptr;
  Handle program_ = nullptr;
};

}  // namespace hipjit::bench
