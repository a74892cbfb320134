#include "tests/launch/backends.h"

#include <unistd.h>

#include "hipjit/base/spawn.h"

namespace hipjit::test {

std::function<void()> kept_until_exit;

void Backend::SetUp() {
  try {
    device_ = Device::open(GetParam(), config);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNoDevice) throw;
    GTEST_SKIP() << error.what();
  }
  jit_.emplace(config);
}

void Backend::occupy(const Stream& stream) {
  if (is_on("host")) return;
  program("__global__ void spin() { for (const long long start = clock64(); clock64() - start < 400000000;) {} }")
      .kernel<void()>(device(), "spin")
      .launch({.stream = stream});
}

bool Backend::is_second_process() { return !environment_variable("HIPJIT_TEST_SECOND").empty(); }

int Backend::run_in_second_process(Strings variables) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  variables.emplace_back("HIPJIT_TEST_SECOND=1");
  for (char** each = environ; *each != nullptr; ++each) {
    if (!starts_with_any(*each, Strings{"GTEST_", "TEST_", "XML_OUTPUT_FILE"})) variables.emplace_back(*each);
  }
  const std::string self = real_path("/proc/self/exe");
  return wait_for(spawn({self,
                         {self, "--gtest_brief=1", cat("--gtest_filter=", test.test_suite_name(), ".", test.name())},
                         variables,
                         STDERR_FILENO}));
}

}  // namespace hipjit::test
