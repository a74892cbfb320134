// The HIP driver against the stand-in runtime, with real code objects.
#pragma once

#include "hipjit/base/digest.h"
#include "hipjit/base/elf.h"
#include "hipjit/base/library.h"
#include "tests/stand_in/record.h"
#include "tests/support/sandbox.h"

namespace hipjit::test {

class StandIn : public EachToolchain {
 protected:
  void SetUp() override {
    EachToolchain::SetUp();
    // Or the stand-in, once it is loaded, would be taken for the installation that has hipRTC.
    static const std::string kFound = find_library({"libhiprtc.so", "libamdhip64.so"}, "ROCM_PATH", "/opt/rocm");
    if (config.hiprtc.empty()) config.hiprtc = kFound;
    use_rocm(GetParam().label.ends_with("_0") ? 6 : 5);
  }
  void TearDown() override {
    if (config.hip.empty()) return;
    EXPECT_EQ(record().bad_handles + record().unloads_in_flight, 0);
    EXPECT_EQ(current_device(), 0);
    EXPECT_EQ(hip<int()>("hipGetLastError")(), 0) << "the application would take it for its own";
  }

  void use_rocm(int major) {
    rocm = major;
    config.hip = real_path(cat("tests/stand_in/libamdhip64.so.", major));
    for (const Device& device : Device::list({}, config)) device.reset();
    record().launches.clear();
    record().loads.clear();
    record().waits.clear();
    record().busy = false;
  }
  template <class Function>
  Function* hip(const char* name) {
    return Library(config.hip).find<Function*>(name);
  }
  StandInRecord& record() { return hip<StandInRecord&()>("stand_in_record")(); }
  Device open(const char* id) { return Device::open(id, config); }
  int current_device() {
    int ordinal = -1;
    hip<int(int*)>("hipGetDevice")(&ordinal);
    return ordinal;
  }
  Program plain() { return jit().program(Source::text("__global__ void k(int* p, int n) { *p = n; }")); }
  Kernel<void(int*, int)> kernel_on(const Device& device) { return plain().kernel<void(int*, int)>(device, "k"); }
  // The second argument of each launch of that kernel.
  std::vector<int> launched() {
    std::vector<int> values;
    for (const StandInLaunch& launch : record().launches) values.push_back(value_at<int>(launch.arguments, 8));
    return values;
  }

  int rocm = 0;
};

}  // namespace hipjit::test
