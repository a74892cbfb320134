// Tuning finds the memory that a trial can write, or refuses the trial.
#include "tests/launch/tune_data.h"

namespace hipjit::test {
namespace {

class TunedMemory : public TuningFixture {};
HIPJIT_ON_EACH_BACKEND(TunedMemory);

TEST_P(TunedMemory, IsAsItWasHoweverTheKernelReachesIt) {
  struct Arguments {
    long n;
    float* p;
  };
  const Module module = program(R"(
      struct Arguments { long n; float* p; };
      __device__ int launches;
      __global__ void k(float* a, Arguments b, float* const* c) { *a *= 2; *b.p *= 2; *c[0] *= 2; ++launches; })")
                            .module(device());
  const auto twice = module.kernel<void(float*, Arguments, float* const*)>("k");
  const Buffer<float> a(device(), values), b(device(), values), c(device(), values), filled(device(), values);
  const Buffer<float*> table(device(), std::vector{c.data()});
  int runs = 0;
  int last_run = 0;
  const Launch launch = [&](int, const Stream& on) {
    filled.fill(9, on);
    twice.launch({.stream = on}, a.data() + 1, {1, b.data()}, table.data());
    if (++runs == last_run) throw std::domain_error("mine");
  };
  const auto expect_all_as_it_was = [&] {
    for (const Buffer<float>& each : {a, b, c, filled}) EXPECT_EQ(each.download(), values);
    EXPECT_THAT(module.variable<int>("launches").download(), ElementsAre(0));
  };
  tune({0, 1}, launch);
  expect_all_as_it_was();
  for (const int run : {1, 2, 7}) {
    runs = 0;
    last_run = run;
    EXPECT_THROW(tune({0, 1}, launch), std::domain_error);
    expect_all_as_it_was();
  }
}

TEST_P(TunedMemory, IsFoundBehindAddressesThatAreTypedAsIntegers) {
  const auto add = kernel<void(const std::int64_t*)>(R"(#include <stdint.h>
      __global__ void k(const int64_t* table) { if (table[1] == 4) *reinterpret_cast<float*>(table[0]) += 1; })");
  const Buffer<float> x(device(), std::vector<float>(4));
  const auto address = reinterpret_cast<std::int64_t>(x.data());
  const Buffer<std::int64_t> table(device(), std::vector<std::int64_t>{address, 4, -1});
  tune({0, 1}, [&](int, const Stream& on) { add.launch({.stream = on}, table.data()); });
  EXPECT_EQ(x.download()[0], 0);
}

TEST_P(TunedMemory, IsFoundBehindThePointersInVariables) {
  struct Parameters {
    float* p;
    float step, unused;
  };
  const Module module = program(R"(
      struct Parameters { float* p; float step, unused; };
      __constant__ Parameters parameters;
      __device__ float* many[200];
      __device__ const char* names[] = {"first", "second"};
      __global__ void k(int i) { *parameters.p += parameters.step; if (many[i]) *many[i] += names[i % 2][0]; })")
                            .module(device());
  const auto add = module.kernel<void(int)>("k");
  const Buffer<float> a(device(), values), b(device(), values), c(device(), values);
  std::vector<float*> many(200);
  many[150] = c.data();
  module.variable<float*>("many").upload(many);
  const auto parameters = module.variable<Parameters>("parameters");
  const std::vector<Parameters> first{{a.data(), 1, 0}}, second{{b.data(), 1, 0}};
  tune({0, 1}, [&](int, const Stream& on) {
    for (const auto* each : {&first, &second}) {
      parameters.upload(*each, on);
      add.launch({.stream = on}, 150);
    }
  });
  for (const Buffer<float>& each : {a, b, c}) EXPECT_EQ(each.download(), values);
}

TEST_P(TunedMemory, IsFoundAtAnyDepthAndFarIntoATable) {
  struct Node {
    Node* next;
    float** table;
  };
  const auto add = kernel<void(Node, int)>(R"(struct Node { Node* next; float** table; };
      __global__ void k(Node first, int i) { *first.next->next->table[i] += 1; })");
  const Buffer<float> near(device(), values), far(device(), values);
  std::vector<float*> pointers(8200);
  pointers.front() = near.data();
  pointers.back() = far.data();
  const Buffer<float*> table(device(), pointers);
  const Buffer<Node> second(device(), 1), third(device(), std::vector<Node>{{second.data(), table.data()}});
  second.upload(std::vector<Node>{{third.data(), nullptr}});
  const Launch launch = [&](int, const Stream& on) { add.launch({.stream = on}, {second.data(), nullptr}, 8199); };
  tune({0, 1}, launch);
  EXPECT_EQ(far.download(), values);

  const Buffer<float> later(device(), values);
  const std::vector<float*> later_pointers(pointers.size(), later.data());
  tune({0}, [&](int, const Stream& on) {
    launch(0, on);
    table.upload(later_pointers, on);
    launch(0, on);
  });
  EXPECT_EQ(later.download(), values);
}

TEST_P(TunedMemory, OfUnknownExtentIsNotWrittenUnlessItIsListedOrReset) {
  struct Wrapped {
    float* p;
    int n;
  };
  const Program both = program(
      "struct Wrapped { float* p; int n; }; __global__ void k(float* p) { *p += 1; } __global__ void wrapped(Wrapped "
      "w) { *w.p += 1; }");
  const auto add = both.kernel<void(float*)>(device(), "k");
  float on_host = 0;
  float* raw = &on_host;
  if (!is_on("host")) {
    ASSERT_EQ(call("hipMalloc", "cuMemAlloc_v2", &raw, sizeof(float)), 0);
  }
  const auto view = [&] { return Buffer<float>::borrow(device(), raw, 1); };
  view().fill(5);
  const Launch launch = [&](int, const Stream& on) { add.launch({.stream = on}, raw); };
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({0}, launch)),
              AllOf(HasSubstr("argument 1 of kernel k"), HasSubstr("outputs"), HasSubstr("reset")));
  const auto wrapped = both.kernel<void(Wrapped)>(device(), "wrapped");
  EXPECT_THAT(
      FAILURE(kInvalidArgument, tune({0}, [&](int, const Stream& on) { wrapped.launch({.stream = on}, {raw, 1}); })),
      HasSubstr("a pointer in argument 1"));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({0}, [&](int, const Stream&) { static_cast<void>(add.native()); })),
              HasSubstr("by its handle"));
  for (const std::size_t size : {1, 500}) {
    const Module module =
        program(cat("__constant__ float* each[", size, "]; __global__ void k() { *each[0] += 1; }")).module(device());
    module.variable<float*>("each").upload(std::vector(size, raw));
    const auto indirect = module.kernel<void()>("k");
    EXPECT_THAT(FAILURE(kInvalidArgument, tune({0}, [&](int, const Stream& on) { indirect.launch({.stream = on}); })),
                HasSubstr("a pointer in variable each"));
  }
  tune({0, 1}, launch, {.outputs = {{raw, 1}}});
  tune({0, 1}, [&](int, const Stream& on) { add.launch({.stream = on}, view().data()); }, {.outputs = {{raw, 1}}});
  EXPECT_THAT(view().download(), ElementsAre(5));

  const auto fails = [&](int way, const Stream& on) {
    launch(way, on);
    throw std::domain_error("mine");
  };
  EXPECT_THROW(tune({0}, fails, {.reset = [&](const Stream& on) { view().fill(7, on); }}), std::domain_error);
  EXPECT_THAT(view().download(), ElementsAre(7));
  take_log();
  if (!is_on("host")) {
    EXPECT_EQ(call("hipFree", "cuMemFree_v2", raw), 0);
  }
}

}  // namespace
}  // namespace hipjit::test
