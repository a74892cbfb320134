// Whatever else is done while a stream is being captured, by hipjit or by the application.
#include <thread>

#include "tests/launch/backends.h"

namespace hipjit::test {
namespace {

class Captures : public Backend {
 protected:
  // The application captures a stream of its own around `work`, in the strictest mode. Gives the status of the end.
  int in_applications_capture(unsigned stream_flags, const std::function<void(void*)>& work) {
    void* stream = nullptr;
    void* graph = nullptr;
    call("hipStreamCreateWithFlags", "cuStreamCreate", &stream, stream_flags);
    EXPECT_EQ(call("hipStreamBeginCapture", "cuStreamBeginCapture_v2", stream, 0), 0);
    work(stream);
    const int status = call("hipStreamEndCapture", "cuStreamEndCapture", stream, &graph);
    if (status == 0) call("hipGraphDestroy", "cuGraphDestroy", graph);
    call("hipStreamDestroy", "cuStreamDestroy_v2", stream);
    return status;
  }
  void fork(const Stream& from, const Stream& to) {
    const Event event(device());
    event.record(from);
    to.wait(event);
  }
  void expect_usable(const Stream& stream) {
    EXPECT_EQ(capture_state(stream).phase, CaptureState::Phase::kNone);
    const Buffer<int> number(device(), std::vector{1});
    append_digit().launch({.stream = stream}, number.data(), 2);
    stream.synchronize();
    EXPECT_THAT(number.download(), ElementsAre(12));
  }
};
HIPJIT_ON_EACH_BACKEND(Captures);

TEST_P(Captures, RefuseTheLaunchOfAGraph) {
  const Stream stream(device());
  const Buffer<int> number(device(), std::vector{0});
  const Graph inner(device());
  inner.add(append_digit(), {}, {number.data(), 1});
  const GraphExec exec = inner.instantiate();
  EXPECT_THROW(Graph::capture(stream, [&] { exec.launch(stream); }), Error);
  EXPECT_THAT(number.download(), ElementsAre(0));
  expect_usable(stream);
}

TEST_P(Captures, JoinAStreamThatWasNotWaitedFor) {
  const Stream stream(device());
  const Stream side(device());
  const Buffer<int> numbers(device(), std::vector{0, 0});
  const Graph graph = Graph::capture(stream, [&] {
    fork(stream, side);
    append_digit().launch({.stream = side}, numbers.data(), 1);
    append_digit().launch({.stream = stream}, numbers.data() + 1, 2);
  });
  graph.instantiate().launch(stream);
  EXPECT_THAT(numbers.download(), ElementsAre(1, 2));
  expect_usable(side);
}

TEST_P(Captures, ThatFailLeaveEveryStreamUsable) {
  const Stream stream(device());
  const Stream side(device());
  const std::array<std::function<void()>, 3> failures{[] { throw Error(ErrorCode::kIo, "the caller's own"); },
                                                      [&] { side.synchronize(); }, [&] { stream.synchronize(); }};
  for (const auto& fail : failures) {
    const auto work = [&] {
      fork(stream, side);
      append_digit().launch({.stream = side}, nullptr, 1);
      fail();
    };
    EXPECT_THROW(Graph::capture(stream, work), Error);
    expect_usable(side);
    expect_usable(stream);
    device().synchronize();
  }
  EXPECT_THAT(FAILURE(kInvalidArgument, Graph::capture(stream, [&] { device().reset(); })), HasSubstr("capture"));
}

TEST_P(Captures, LeaveEventsThatOutliveTheirStreams) {
  const Event event(device());
  {
    const Stream stream(device());
    Graph::capture(stream, [&] {
      const Stream side(device());
      fork(stream, side);
      append_digit().launch({.stream = side}, nullptr, 1);
      event.record(side);
      stream.wait(event);
    });
  }
  const Stream stream(device());
  event.record(stream);
  event.synchronize();
  EXPECT_TRUE(event.done());
}

TEST_P(Captures, ForkAndJoinInAnyPatternWithOneEvent) {
  const Stream stream(device());
  const Buffer<int> number(device(), std::vector{0});
  const Event reused(device());
  for (int round = 0; round < 2; ++round) {
    const Graph graph = Graph::capture(stream, [&] {
      const std::array streams{stream, Stream(device()), Stream(device()), Stream(device())};
      reused.record(stream);
      for (const int next : {1, 2, 3, 1, 3, 2, 0}) {
        streams[next].wait(reused);
        append_digit().launch({.stream = streams[next]}, number.data(), next);
        reused.record(streams[next]);
      }
    });
    number.fill(0);
    graph.instantiate().launch(stream);
    EXPECT_THAT(number.download(), ElementsAre(1231320));
    device().synchronize();
  }
}

TEST_P(Captures, TakeAPoolsStreamsAndGiveThemBack) {
  const Stream stream(device());
  const StreamPool pool(device(), 2);
  const Buffer<int> numbers(device(), std::vector<int>(4));
  const auto append = append_digit();
  const auto submit = [&](int index, const std::vector<Event>& after) {
    return pool.submit([&](const Stream& on) { append.launch({.stream = on}, numbers.data() + index, index + 1); },
                       after);
  };
  submit(0, {}).synchronize();
  const Graph graph = Graph::capture(stream, [&] {
    const Event start(device());
    start.record(stream);
    for (int i = 0; i < 3; ++i) stream.wait(submit(i, {start}));
    std::jthread([&] {
      submit(3, {});
      pool.synchronize();
    }).join();
  });
  EXPECT_THAT(numbers.download(), ElementsAre(1, 0, 0, 4));
  graph.instantiate().launch(stream);
  stream.synchronize();
  for (int i = 0; i < 4; ++i) submit(i, {});
  pool.synchronize();
  EXPECT_THAT(numbers.download(), ElementsAre(111, 22, 33, 44));
}

TEST_P(Captures, GiveBackWhatWasDroppedInThemWhenMemoryRunsOut) {
  if (!is_on_model()) SKIP_AS_INAPPLICABLE("it takes most of the device's memory, so it is for the model");
  const Stream stream(device());
  const std::size_t most = device().memory().free / 3 * 2;
  std::optional<Buffer<char>> large(std::in_place, stream, most);
  Graph::capture(stream, [&] { large.reset(); });
  EXPECT_EQ(Buffer<char>(device(), most).size(), most);
}

TEST_P(Captures, LetAnotherThreadWorkAndAllocateInStreamOrder) {
  const Stream stream(device());
  const Stream other(device());
  const Buffer<int> number(device(), std::vector{0});
  std::vector<int> result(1);
  const Graph graph = Graph::capture(stream, [&] {
    append_digit().launch({.stream = stream}, number.data(), 1);
    std::jthread([&] {
      const Buffer<int> scratch(other, 1);
      scratch.fill(2, other);
      append_digit().launch({.stream = other}, scratch.data(), 3);
      scratch.download(result, other);
      other.synchronize();
    }).join();
  });
  graph.instantiate().launch(stream);
  EXPECT_THAT(number.download(), ElementsAre(1));
  EXPECT_THAT(result, ElementsAre(23));
}

TEST_P(Captures, OfTheApplicationHoldWhileWeAllocateLoadAndFree) {
  if (is_on("host")) SKIP_AS_INAPPLICABLE("the host has no API of its own");
  constexpr std::size_t kBytes = 256 << 20;
  const Stream stream(device());
  std::vector<int> host(4);
  device().synchronize();
  const std::uint64_t free = device().memory().free;
  for (const unsigned non_blocking : {0U, 1U}) {
    std::vector dropped{Buffer<char>(device(), kBytes), Buffer<char>(stream, kBytes)};
    const auto work = [&](void* captured) {
      dropped.clear();
      const Buffer<int> plain(device(), 1);
      const Buffer<int> ordered(stream, 1);
      Buffer<int>::map_host(device(), host);
      append_digit().launch({.stream = captured}, plain.data(), 1);
    };
    EXPECT_EQ(in_applications_capture(non_blocking, work), 0);
  }
  device().synchronize();
  device().synchronize();  // a pool gives its memory back at the wait after it was freed
  EXPECT_GT(device().memory().free + kBytes / 2, free);
  device().reset();
}

TEST_P(Captures, HoldWhileAChoiceThatWasMadeOnZerosIsAskedFor) {
  const Program twice = program("__global__ void k(float* x) { *x *= 2; }");
  const auto kernel = twice.kernel<void(float*)>(device(), "k");
  const Buffer<float> x(device(), std::vector{0.0F});
  const auto tune_and_launch = [&](StreamRef stream) {
    twice.tune(device(), "zeros", {{"way", {0, 1}}}, [&](const Choice&) -> Trial {
      return [&](const Stream& on) { kernel.launch({.stream = on}, x.data()); };
    });
    kernel.launch({.stream = stream}, x.data());
  };
  const Stream stream(device());
  tune_and_launch(stream);
  EXPECT_THAT(take_log(), ElementsAre(HasSubstr("no candidate changed")));
  EXPECT_EQ(Graph::capture(stream, [&] { tune_and_launch(stream); }).kernels().size(), 1);
  const auto many_times = [&](void* captured) {
    for (int i = 0; i < 300; ++i) tune_and_launch(captured);
  };
  if (!is_on("host")) {
    EXPECT_EQ(in_applications_capture(0, many_times), 0);
  }
  EXPECT_THAT(take_log(), IsEmpty()) << "no recheck is used up";
}

TEST_P(Captures, OfTheApplicationHoldWhileModulesAreUnloaded) {
  if (!is_on("hip")) SKIP_AS_INAPPLICABLE("only HIP has a wait that breaks no capture");
  const Binary binary = program(cat("__device__ char big[", ballast(), "];")).compile(device().target());
  std::ignore = Module::load(device(), binary).variable<char>("big");
  const std::uint64_t free = device().memory().free;
  const auto load_many = [&](void*) {
    for (int i = 0; i < 600; ++i) std::ignore = Module::load(device(), binary).variable<char>("big");
    EXPECT_GT(device().memory().free + 400 * ballast(), free);
  };
  EXPECT_EQ(in_applications_capture(1, load_many), 0);
}

TEST_P(Captures, KeepAKernelThatWasLaunchedOften) {
  if (is_on("host")) SKIP_AS_INAPPLICABLE("the host has no API of its own");
  const Stream stream(device());
  const Buffer<int> number(device(), std::vector{0});
  void* graph = nullptr;
  void* exec = nullptr;
  {
    const auto append = append_digit();
    for (int i = 0; i < 1100; ++i) append.launch({.stream = stream}, number.data(), 0);
    const auto work = [&] { append.launch({.stream = stream}, number.data(), 5); };
    EXPECT_THAT(Graph::capture(stream, work).kernels(), SizeIs(1));
    call("hipStreamBeginCapture", "cuStreamBeginCapture_v2", stream.native(), 0);
    work();
    ASSERT_EQ(call("hipStreamEndCapture", "cuStreamEndCapture", stream.native(), &graph), 0);
  }
  device().synchronize();
  call("hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", &exec, graph, 0UL);
  EXPECT_EQ(call("hipGraphLaunch", "cuGraphLaunch", exec, stream.native()), 0);
  EXPECT_THAT(number.download(), ElementsAre(5));
}

TEST_P(Captures, TakeACooperativeLaunchOrRefuseIt) {
  if (is_on("host")) SKIP_AS_INAPPLICABLE("the host has no cooperative launch");
  const Stream stream(device());
  const Buffer<int> number(device(), std::vector{0});
  const auto work = [&] { append_digit().launch({.stream = stream, .cooperative = true}, number.data(), 7); };
  if (is_on("hip") && device().driver_version() < Version{7, 2}) {
    FAILURE(kUnsupported, Graph::capture(stream, work));
    EXPECT_THAT(number.download(), ElementsAre(0));
    return;
  }
  const Graph graph = Graph::capture(stream, work);
  const GraphExec exec = graph.instantiate();
  exec.launch(stream);
  exec.set_argument(graph.kernels().at(0), 1, 8);
  exec.launch(stream);
  EXPECT_THAT(number.download(), ElementsAre(78));
}

TEST_P(Captures, RefuseTheNodesOfAnotherGraph) {
  const Stream stream(device());
  const Graph other(device());
  const GraphNode foreign = other.add(append_digit(), {}, {nullptr, 1});
  FAILURE(kInvalidArgument, Graph(device()).add(append_digit(), {}, {nullptr, 2}, {foreign}));
  FAILURE(kInvalidArgument, Graph::capture(stream, [&] { set_capture_dependencies(stream, {foreign}); }));
}

}  // namespace
}  // namespace hipjit::test
