// Each HIP call beyond loading and launching. The device is not the current one, so each must also switch to it.
#include "tests/driver/fixture.h"

namespace hipjit::test {
namespace {

using HipCalls = StandIn;
HIPJIT_INSTANTIATE(HipCalls, hiprtcs());

TEST_P(HipCalls, DevicesAreListedFilteredAndDescribed) {
  EXPECT_THAT(Device::list({}, config), SizeIs(5));
  EXPECT_THAT(Device::list({3, 1}, config), ElementsAre(open("hip:3"), open("hip:1")));
  config.device = "hip";
  EXPECT_THAT(FAILURE(kNoDevice, Device::list({1, 5}, config)), HasSubstr("5 devices"));
  const Device device = open("hip:1");
  EXPECT_EQ(device.driver_version(), (Version{rocm, rocm == 6 ? 3 : 2}));
  EXPECT_EQ(device.compute_capability(), (Version{9, 0}));
  EXPECT_EQ(device.limits().multiprocessors, 104);
  EXPECT_EQ(device.memory().total - device.memory().free, 1);
  device.set_scheduling(Scheduling::kBlock);
  EXPECT_EQ(device.scheduling(), Scheduling::kBlock);
  EXPECT_EQ(open("hip:0").scheduling(), Scheduling::kAuto);
}

TEST_P(HipCalls, PeersReachEachOthersMemoryAndEvents) {
  const Device first = open("hip:0");
  const Device second = open("hip:1");
  second.enable_access(first);
  second.enable_access(first);
  EXPECT_THAT(record().peers, ElementsAre(std::pair(1, 0)));
  EXPECT_FALSE(first.can_access(open("hip:2")) || first.can_access(first) || first.can_access(open("host")));
  FAILURE(kUnsupported, first.enable_access(open("hip:2")));
  const Buffer<int> there(second, 2);
  there.copy_from(Buffer<int>(first, std::vector{4, 5}));
  EXPECT_THAT(there.download(), ElementsAre(4, 5));
  const Event event(first);
  const Stream stream(second);
  stream.wait(event);
  EXPECT_THAT(record().waits, ElementsAre(std::pair(stream.native(), event.native())));
  FAILURE(kInvalidArgument, stream.wait(Event(open("host"))));
  FAILURE(kInvalidArgument, there.copy_from(Buffer<int>(open("host"), 1)));
}

TEST_P(HipCalls, StreamsAndEventsTellWhatIsDoneAndHowLongItTook) {
  const Device device = open("hip:1");
  const Stream stream(device);
  const auto kernel = kernel_on(device);
  record().busy = true;
  const auto twice = [&] {
    for (const int n : {1, 2}) kernel.launch({.stream = stream}, nullptr, n);
  };
  EXPECT_EQ(stream.time(twice), std::chrono::milliseconds(2));
  const Event event(device);
  event.record(stream);
  EXPECT_FALSE(stream.done() || event.done());
  event.synchronize();
  Stream::borrow(device, stream.native()).synchronize();
  EXPECT_TRUE(stream.done() && event.done());
}

TEST_P(HipCalls, APoolPicksTheStreamWithTheLeastUnfinishedWork) {
  const StreamPool pool(open("hip:1"), 3);
  record().busy = true;
  std::vector<void*> used;
  std::vector<Event> ends;
  const auto submit = [&](const std::vector<Event>& after = {}) {
    ends.push_back(pool.submit([&](const Stream& stream) { used.push_back(stream.native()); }, after));
  };
  for (int i = 0; i < 3; ++i) submit();
  EXPECT_THAT(std::set(used.begin(), used.end()), SizeIs(3));
  ends[1].synchronize();
  submit({ends[0]});
  EXPECT_EQ(used[3], used[1]);
  EXPECT_THAT(record().waits, ElementsAre(std::pair(used[3], ends[0].native())));
}

TEST_P(HipCalls, MemoryIsFilledRegisteredSharedAndReleased) {
  const Device device = open("hip:1");
  {
    const Stream stream(device);
    const Buffer<std::uint32_t> words(stream, 3);
    words.fill(0x01020304, stream);
    Buffer<std::uint16_t>::borrow(device, reinterpret_cast<std::uint16_t*>(words.data()), 2).fill(0x0506);
    Buffer<char>::borrow(device, reinterpret_cast<char*>(words.data()), 1).fill(7);
    EXPECT_THAT(words.download(), ElementsAre(0x05060507, 0x01020304, 0x01020304));
    std::vector host{1, 2, 3};
    const Buffer<int> shared(device, host);
    EXPECT_THAT(Buffer<int>::open(device, shared.slice(1, 2).ipc_handle()).download(), ElementsAre(2, 3));
    const auto mapped = Buffer<int>::map_host(device, host);
    mapped.fill(9);
    EXPECT_THAT(host, ElementsAre(9, 9, 9));
    EXPECT_EQ(record().live_handles, 4);
  }
  EXPECT_EQ(record().live_handles, 0);
  FAILURE(kOutOfMemory, Buffer<char>(Stream(device), std::size_t{1} << 40U));
  EXPECT_THAT(FAILURE(kUnsupported, Buffer<char>(Stream(open("hip:2")), 1)), HasSubstr("hip:2"));
}

TEST_P(HipCalls, VariablesAndOccupancyComeFromTheModule) {
  const Module module = jit()
                            .program(Source::text(R"(namespace tuning { __constant__ int steps[2] = {3, 4}; }
      __global__ void __launch_bounds__(256) k(int* p) { *p = tuning::steps[*p]; })"))
                            .module(open("hip:1"));
  EXPECT_THAT(module.variable<int>("tuning::steps").download(), ElementsAre(3, 4));
  FAILURE(kInvalidArgument, module.variable<int>("steps"));
  EXPECT_EQ(module.kernel("k").occupancy(128), 16);
  EXPECT_EQ(module.kernel("k").occupancy(128, 32768), 2);
  EXPECT_EQ(module.kernel("k").suggested_block(), 256);
}

TEST_P(HipCalls, ACooperativeLaunchIsMadeOrRefusedButNeverEscapesACapture) {
  const Device device = open("hip:1");
  const auto kernel = kernel_on(device);
  const Stream stream(device);
  const LaunchConfig most{.grid = 208, .block = 1024, .stream = stream, .cooperative = true};
  FAILURE(kUnsupported, Graph::capture(stream, [&] { kernel.launch(most, nullptr, 0); }));
  FAILURE(kUnsupported, kernel_on(open("hip:2")).launch({.cooperative = true}, nullptr, 0));
  if (rocm == 5) {
    EXPECT_THAT(FAILURE(kUnsupported, kernel.launch(most, nullptr, 0)), HasSubstr("version 5.2"));
    return;
  }
  EXPECT_THAT(FAILURE(kLimitExceeded, kernel.launch({.grid = 209, .block = 1024, .cooperative = true}, nullptr, 0)),
              HasSubstr("208"));
  kernel.launch(most, nullptr, 0);
  ASSERT_THAT(record().launches, SizeIs(1));
  EXPECT_TRUE(record().launches[0].cooperative);
}

TEST_P(HipCalls, AClusterNeedsTheRuntimeAndTheProcessorAndIsNeverDropped) {
  // No compiler here knows that processor, so the code is another's under its number.
  std::string code = code_of(plain().compile(target));
  code[offsetof(Elf64_Ehdr, e_flags)] = 0x49;
  const auto launch = [&](const LaunchConfig& with) {
    Module::load(open("hip:4"), std::as_bytes(std::span(code))).kernel("k").launch(with, {nullptr, 1});
  };
  const LaunchConfig clustered{.grid = {4, 6}, .cluster = {2, 3}};
  FAILURE(kUnsupported, launch(clustered));
  use_rocm(7);
  FAILURE(kUnsupported, kernel_on(open("hip:1")).launch(clustered, nullptr, 0));
  FAILURE(kUnsupported, launch({.grid = 2, .cluster = 2, .cooperative = true}));
  launch(clustered);
  ASSERT_THAT(record().launches, SizeIs(1));
  EXPECT_THAT(record().launches[0].cluster, ElementsAre(2, 3, 1));
  EXPECT_THAT(record().launches[0].grid, ElementsAre(4, 6, 1));
}

TEST_P(HipCalls, ABundleGivesEachDeviceItsOwnCode) {
  const std::array<std::pair<std::string, std::string>, 3> parts{
      {{"host-x86_64-unknown-linux", ""},
       {"hipv4-amdgcn-amd-amdhsa--gfx906", code_of(plain().compile(Target::parse("gfx906")))},
       {"hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", code_of(plain().compile(target))}}};
  std::string bundle = cat("__CLANG_OFFLOAD_BUNDLE__", bytes_of(parts.size()));
  std::string contents;
  for (const auto& [id, code] : parts) {
    bundle += cat(bytes_of(4096 + contents.size()), bytes_of(code.size()), bytes_of(id.size()), id);
    contents += code;
  }
  bundle.resize(4096);
  bundle += contents;
  const auto load = [&](const char* id, std::string_view code) {
    return Module::load(open(id), std::as_bytes(std::span(code)));
  };
  EXPECT_EQ(code_of(load("hip:1", bundle).binary()), parts[2].second);
  EXPECT_EQ(code_of(load("hip:2", bundle).binary()), parts[1].second);
  EXPECT_THAT(FAILURE(kInvalidArgument, load("hip:3", bundle)), HasSubstr("gfx906, gfx90a:xnack-"));
  EXPECT_THAT(FAILURE(kInvalidArgument, load("hip:3", parts[1].second)), HasSubstr("built for gfx908"));
  FAILURE(kInvalidArgument, load("hip:1", bundle.substr(0, bundle.size() - 1)));
}

TEST_P(HipCalls, GraphsAreCapturedBuiltUpdatedAndReleased) {
  const Device device = open("hip:1");
  const int modules = record().live_modules;
  {
    const Stream stream(device);
    const Graph graph = Graph::capture(stream, [&] {
      kernel_on(device).launch({.stream = stream}, nullptr, 1);
      EXPECT_THAT(capture_state(stream).dependencies, SizeIs(1));
      set_capture_dependencies(stream, {});
      kernel_on(device).launch({.stream = stream}, nullptr, 2);
    });
    const GraphNode last = graph.add(kernel_on(device), {.grid = {2, 3, 4}, .block = {5, 6, 7}, .shared_bytes = 8},
                                     {nullptr, 3}, graph.kernels());
    FAILURE(kInvalidArgument, graph.add(kernel_on(open("hip:0")), {}, {nullptr, 3}));
    const GraphExec exec = graph.instantiate();
    device.synchronize();
    exec.launch(stream);
    exec.set_argument(graph.kernels()[0], 1, 9);
    exec.set_geometry(last, {.grid = 11});
    exec.launch();
  }
  EXPECT_THAT(launched(), ElementsAre(1, 2, 3, 9, 2, 3));
  const std::vector<StandInLaunch>& seen = record().launches;
  EXPECT_EQ(std::tie(seen[1].dependencies, seen[2].dependencies, seen[2].shared_bytes), std::tuple(0U, 2U, 8U));
  EXPECT_THAT(seen[2].grid, ElementsAre(2, 3, 4));
  EXPECT_THAT(seen[2].block, ElementsAre(5, 6, 7));
  EXPECT_THAT(seen[5].grid, ElementsAre(11, 1, 1));
  device.synchronize();
  open("hip:0").synchronize();
  EXPECT_EQ(record().live_handles + record().live_modules, modules);
}

TEST_P(HipCalls, DroppedKernelsNeitherBreakNorLeaveTheApplicationsCapture) {
  const Device device = open("hip:0");
  for (const unsigned flags : {0U, 1U}) {
    void* stream = nullptr;
    void* graph = nullptr;
    void* exec = nullptr;
    hip<int(void**, unsigned)>("hipStreamCreateWithFlags")(&stream, flags);
    hip<int(void*, int)>("hipStreamBeginCapture")(stream, 0);
    for (int i = 0; flags == 0 && i < 100; ++i) kernel_on(device);
    kernel_on(device).launch({.stream = stream}, nullptr, 5);
    for (int i = 0; i < 100; ++i) kernel_on(device);
    ASSERT_EQ(hip<int(void*, void**)>("hipStreamEndCapture")(stream, &graph), 0);
    device.synchronize();
    hip<int(void**, void*, unsigned long long)>("hipGraphInstantiateWithFlags")(&exec, graph, 0);
    EXPECT_EQ(hip<int(void*, void*)>("hipGraphLaunch")(exec, stream), 0);
  }
  EXPECT_THAT(launched(), ElementsAre(5, 5));
}

TEST_P(HipCalls, ACaptureSurvivesAnotherDevicesUnloadsAndAFailedOneFreesItsStream) {
  const Device device = open("hip:1");
  const Stream stream(device);
  FAILURE(kDriver, Graph::capture(stream, [&] { hip<int()>("hipDeviceSynchronize")(); }));
  const Graph graph = Graph::capture(stream, [&] {
    for (int i = 0; i < 100; ++i) kernel_on(open("hip:0"));
    kernel_on(device).launch({.stream = stream}, nullptr, 1);
  });
  EXPECT_THAT(graph.kernels(), SizeIs(1));
  use_rocm(7);
  const Stream captured(open("hip:1"));
  FAILURE(kUnsupported, Graph::capture(captured, [&] { Buffer<int>(Stream::borrow(open("hip:1")), 1); }));
}

TEST_P(HipCalls, LoadedModulesStayBounded) {
  const Device device = open("hip:1");
  const auto held = kernel_on(device);
  int most = 0;
  for (int i = 0; i < 500; ++i) {
    kernel_on(device).launch({}, nullptr, i);
    most = std::max(most, record().live_modules);
  }
  EXPECT_LE(most, 66);
  held.launch({}, nullptr, -1);
  EXPECT_EQ(launched().back(), -1);
}

TEST_P(HipCalls, AResetReleasesNothingTwiceAndLeaksNoModule) {
  const Device device = open("hip:1");
  const auto kernel = kernel_on(device);
  const Buffer<int> buffer(device, 1);
  const Buffer<int> elsewhere(open("hip:0"), std::vector{6});
  const Stream stream(device);
  const int modules = record().live_modules;
  device.reset();
  kernel.launch({}, nullptr, 1);
  EXPECT_EQ(record().live_modules, modules);
  EXPECT_THAT(FAILURE(kInvalidArgument, stream.synchronize()), HasSubstr("hip:1 was reset"));
  EXPECT_THAT(elsewhere.download(), ElementsAre(6));
}

}  // namespace
}  // namespace hipjit::test
