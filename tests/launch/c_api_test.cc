// The C API, as a binding for another language would use it.
#include <atomic>
#include <cstring>

#include "hipjit/hipjit_c.h"
#include "tests/launch/backends.h"

namespace hipjit::test {
namespace {

#define ASSERT_OK(call) ASSERT_EQ(call, HIPJIT_OK) << hipjit_last_error()

// Destroys its handle, and converts to it and to the place for it.
template <class Handle, void (*destroy)(Handle*)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  ~Owned() { destroy(handle_); }
  operator Handle*() const { return handle_; }
  Handle** place() {
    destroy(handle_);
    return &handle_;
  }

 private:
  Handle* handle_ = nullptr;
};
#define OWNED(kind) Owned<hipjit_##kind, hipjit_##kind##_destroy>

template <class Struct>
Struct sized() {
  Struct made{};
  made.struct_size = sizeof made;
  return made;
}

template <class... Values>
hipjit_status launch_one(const hipjit_kernel* kernel, void* stream, const Values&... values) {
  const hipjit_launch_config config{sizeof config, {1, 1, 1}, {1, 1, 1}, 0, stream};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own size is meant
  const std::array<hipjit_argument, sizeof...(values)> arguments{
      {{static_cast<const void*>(&values), sizeof values}...}};
  return hipjit_launch(kernel, &config, arguments.data(), arguments.size());
}

class CApi : public Backend {
 protected:
  void SetUp() override {
    Backend::SetUp();
    if (IsSkipped()) return;
    ASSERT_OK(hipjit_config_create(settings.place()));
    ASSERT_OK(hipjit_config_set(settings, "HIPJIT_CACHE_DIR", config.cache_dir.c_str()));
    ASSERT_OK(hipjit_config_set(settings, "HIPJIT_HIPRTC", config.hiprtc.c_str()));
    ASSERT_OK(hipjit_config_set(settings, "HIPJIT_DEVICE", GetParam()));
    ASSERT_OK(hipjit_jit_create_with(settings, c_jit.place()));
    ASSERT_OK(hipjit_device_open_with(settings, nullptr, on.place()));
    ASSERT_OK(hipjit_device_target(on, &built_for));
  }
  void make_program(const char* text) { ASSERT_OK(hipjit_program_from_text(c_jit, text, nullptr, 0, made.place())); }
  hipjit_binary_info info_of_binary() {
    auto info = sized<hipjit_binary_info>();
    EXPECT_EQ(hipjit_binary_get_info(binary, &info), HIPJIT_OK);
    return info;
  }

  OWNED(config) settings;
  OWNED(jit) c_jit;
  OWNED(device) on;
  OWNED(source) source;
  OWNED(program) made;
  OWNED(binary) binary;
  OWNED(kernel) kernel;
  const char* built_for = nullptr;
};
HIPJIT_ON_EACH_BACKEND(CApi);

TEST_P(CApi, TakesSettingsALogSinkAndAPack) {
  EXPECT_EQ(hipjit_version(), HIPJIT_VERSION);
  EXPECT_EQ(hipjit_config_set(settings, "HIPJIT_MAXSIZE", "1G"), HIPJIT_INVALID_ARGUMENT);
  EXPECT_THAT(hipjit_last_error(), AllOf(HasSubstr("no setting 'HIPJIT_MAXSIZE'"), HasSubstr("HIPJIT_MAX_SIZE")));
  EXPECT_EQ(hipjit_config_set(settings, "HIPJIT_JOBS", "many"), HIPJIT_INVALID_ARGUMENT);
  EXPECT_THAT(hipjit_last_error(), HasSubstr("HIPJIT_JOBS is 'many'"));

  const char* text = "__global__ void k() {}";
  write("k.hip", text);
  const std::string manifest = write("manifest.json", R"({"programs": [{"source": "k.hip"}]})");
  ASSERT_THAT(jit().warm(manifest, {.targets = {built_for}, .pack = path("k.pack")}).failures, IsEmpty());
  const std::string pack = read_file(path("k.pack"));
  ASSERT_OK(hipjit_config_add_pack(settings, pack.data(), pack.size()));
  ASSERT_OK(hipjit_config_set(settings, "HIPJIT_LOG", "info"));
  Strings heard;
  const auto sink = [](void* all, hipjit_log_level level, const char* message) {
    static_cast<Strings*>(all)->push_back(cat(int{level}, " ", message));
  };
  const auto release = [](void* all) { static_cast<Strings*>(all)->push_back("released"); };
  ASSERT_OK(hipjit_config_set_log_sink(settings, sink, &heard, release));
  ASSERT_OK(hipjit_jit_create_with(settings, c_jit.place()));
  ASSERT_OK(hipjit_config_create(settings.place()));
  make_program(text);
  ASSERT_OK(hipjit_compile(made, built_for, nullptr, 0, binary.place()));
  EXPECT_EQ(info_of_binary().origin, HIPJIT_ORIGIN_PACK);

  struct {
    hipjit_counters known = sized<hipjit_counters>();
    std::size_t later = 1;
  } counters;
  counters.known.struct_size = sizeof counters;
  ASSERT_OK(hipjit_jit_counters(c_jit, &counters.known));
  EXPECT_THAT((std::array{counters.known.pack_hits, counters.known.compiles, counters.later}), ElementsAre(1, 0, 0));
  counters.known.struct_size = 0;
  EXPECT_EQ(hipjit_jit_counters(c_jit, &counters.known), HIPJIT_INVALID_ARGUMENT);

  ASSERT_OK(hipjit_jit_create_with(settings, c_jit.place()));
  make_program(text);
  EXPECT_THAT(heard, ElementsAre(testing::StartsWith("2 pack hit"), "released"));
}

TEST_P(CApi, ASourceHasANameHeadersAndATagAndAMissIsExplained) {
  ASSERT_OK(
      hipjit_source_from_text("#include <n.h>\n#warning look\n"
                              "__global__ void k(int* p) { *p = N; }",
                              "named.hip", source.place()));
  EXPECT_EQ(hipjit_source_add_header(source, "../n.h", ""), HIPJIT_INVALID_ARGUMENT);
  ASSERT_OK(hipjit_source_add_header(source, "n.h", "#define N 1"));
  ASSERT_OK(hipjit_program_create(c_jit, source, nullptr, 0, made.place()));
  ASSERT_OK(hipjit_compile(made, built_for, nullptr, 0, binary.place()));
  const char* text = nullptr;
  ASSERT_OK(hipjit_binary_log(binary, &text));
  EXPECT_THAT(text, HasSubstr("named.hip"));

  OWNED(explanation) explanation;
  auto info = sized<hipjit_explanation_info>();
  ASSERT_OK(hipjit_why(made, built_for, nullptr, 0, explanation.place()));
  ASSERT_OK(hipjit_explanation_get_info(explanation, &info));
  EXPECT_EQ(info.hit, 1);
  EXPECT_STREQ(info.key, info_of_binary().key);

  ASSERT_OK(hipjit_source_set_tag(source, "second"));
  ASSERT_OK(hipjit_program_create(c_jit, source, nullptr, 0, made.place()));
  ASSERT_OK(hipjit_why(made, built_for, nullptr, 0, explanation.place()));
  ASSERT_OK(hipjit_explanation_get_info(explanation, &info));
  EXPECT_EQ(info.hit, 0);
  ASSERT_EQ(info.reason_count, 1);
  ASSERT_OK(hipjit_explanation_reason(explanation, 0, &text));
  EXPECT_THAT(text, HasSubstr("tag"));
  EXPECT_EQ(hipjit_explanation_reason(explanation, 1, &text), HIPJIT_INVALID_ARGUMENT);
}

TEST_P(CApi, AGeneratorRunsOnceAndItsContextIsReleasedOnce) {
  const hipjit_generator generate = [](void* calls, const char* target, hipjit_generated* generated) {
    static_cast<Strings*>(calls)->push_back(target != nullptr ? target : "any");
    return hipjit_generated_set(generated, "__global__ void k() {}", 128);
  };
  const auto release = [](void* calls) { static_cast<Strings*>(calls)->push_back("released"); };
  Strings calls;
  for (const auto& [id, scope] :
       {std::pair("each", HIPJIT_FOR_EACH_TARGET), std::pair("all", HIPJIT_FOR_ALL_TARGETS)}) {
    OWNED(source) generated;
    OWNED(program) program;
    ASSERT_OK(hipjit_source_from_generator(id, generate, scope, &calls, release, generated.place()));
    ASSERT_OK(hipjit_program_create(c_jit, generated, nullptr, 0, program.place()));
    for (const hipjit_origin origin : {HIPJIT_ORIGIN_COMPILED, HIPJIT_ORIGIN_MEMORY}) {
      ASSERT_OK(hipjit_compile(program, built_for, nullptr, 0, binary.place()));
      EXPECT_EQ(info_of_binary().origin, origin);
      EXPECT_EQ(info_of_binary().dynamic_shared_bytes, 128);
    }
  }
  EXPECT_EQ(hipjit_source_from_generator("", generate, HIPJIT_FOR_ALL_TARGETS, &calls, release, source.place()),
            HIPJIT_INVALID_ARGUMENT);
  EXPECT_THAT(calls, ElementsAre(built_for, "released", "any", "released", "released"));
}

TEST_P(CApi, AGeneratorThatFailsOrGivesNothingFailsTheRequest) {
  const auto message_of = [&](hipjit_generator generate, hipjit_status expected) {
    EXPECT_EQ(hipjit_source_from_generator("id", generate, HIPJIT_FOR_ALL_TARGETS, nullptr, nullptr, source.place()),
              0);
    EXPECT_EQ(hipjit_program_create(c_jit, source, nullptr, 0, made.place()), HIPJIT_OK);
    EXPECT_EQ(hipjit_compile(made, built_for, nullptr, 0, binary.place()), expected);
    return std::string(hipjit_last_error());
  };
  EXPECT_THAT(message_of([](auto...) { return HIPJIT_IO; }, HIPJIT_IO), HasSubstr("the generator of 'id' failed"));
  EXPECT_THAT(message_of([](auto...) { return HIPJIT_OK; }, HIPJIT_INVALID_ARGUMENT), HasSubstr("did not call"));
  const auto passes_it_on = [](void*, const char*, hipjit_generated* to) {
    return hipjit_generated_set(to, nullptr, 0);
  };
  EXPECT_EQ(message_of(passes_it_on, HIPJIT_INVALID_ARGUMENT), "text is null");
}

TEST_P(CApi, DescribesKernelsAndTheirParameters) {
  make_program("extern \"C\" __global__ void __launch_bounds__(128) k(char c, double* p) { *p = c; }");
  ASSERT_OK(hipjit_compile(made, built_for, nullptr, 0, binary.place()));
  ASSERT_EQ(info_of_binary().kernel_count, 1);
  auto info = sized<hipjit_kernel_info>();
  EXPECT_EQ(hipjit_binary_kernel_info(binary, 1, &info), HIPJIT_INVALID_ARGUMENT);
  ASSERT_OK(hipjit_binary_kernel_info(binary, 0, &info));
  EXPECT_STREQ(info.symbol, "k");
  ASSERT_OK(hipjit_program_kernel(made, on, "k", kernel.place()));
  ASSERT_OK(hipjit_kernel_get_info(kernel, &info));
  EXPECT_EQ(info.max_threads, 128);
  ASSERT_EQ(info.parameter_count, 2);
  auto parameter = sized<hipjit_parameter_info>();
  ASSERT_OK(hipjit_parameter_get_info(info.parameters, 1, &parameter));
  EXPECT_EQ(cat(parameter.offset, " ", parameter.size, " ", replace_all(parameter.type, " ", "")), "8 8 double*");

  const std::array<std::int64_t, 3> block{64, 1, 1};
  int number = 0;
  ASSERT_OK(hipjit_kernel_occupancy(kernel, block.data(), 0, &number));
  EXPECT_GE(number, 1);
  ASSERT_OK(hipjit_kernel_suggested_block(kernel, 0, &number));
  EXPECT_THAT(number, AllOf(testing::Ge(1), testing::Le(128)));
}

TEST_P(CApi, CompilesInTheBackground) {
  OWNED(request) request;
  const char* name = "k<3>";
  make_program("template <int N> __global__ void k(int* p) { static_assert(N < 9, \"too large\"); *p = N; }");
  ASSERT_OK(hipjit_compile_async(made, built_for, &name, 1, request.place()));
  ASSERT_OK(hipjit_request_wait(request, 0, binary.place()));
  ASSERT_OK(hipjit_request_wait(request, -1, binary.place()));
  EXPECT_EQ(info_of_binary().origin, HIPJIT_ORIGIN_COMPILED);
  ASSERT_OK(hipjit_request_wait(request, 0, binary.place()));
  EXPECT_NE(binary, nullptr);
  name = "k<9>";
  ASSERT_OK(hipjit_compile_async(made, built_for, &name, 1, request.place()));
  EXPECT_EQ(hipjit_request_wait(request, INT64_MAX, binary.place()), HIPJIT_COMPILE_FAILED);
  EXPECT_THAT(hipjit_last_error(), HasSubstr("too large"));

  ASSERT_OK(hipjit_program_try_kernel(made, on, "k<4>", kernel.place()));
  EXPECT_EQ(kernel, nullptr);
  ASSERT_TRUE(eventually([&] { return hipjit_program_try_kernel(made, on, "k<4>", kernel.place()) != 0 || kernel; }));
  const Buffer<int> out(device(), 1);
  ASSERT_OK(launch_one(kernel, nullptr, out.data()));
  EXPECT_THAT(out.download(), ElementsAre(4));
}

TEST_P(CApi, LinksPartsAndReachesTheirVariables) {
  OWNED(program) function;
  OWNED(program) linked;
  OWNED(module) module;
  OWNED(buffer) variable;
  make_program("__device__ int f(int); __device__ int table[2]; __global__ void k() { table[1] = f(table[0]); }");
  ASSERT_OK(
      hipjit_source_from_file(write("f.hip", "__device__ int f(int x) { return x * 6; }").c_str(), source.place()));
  ASSERT_OK(hipjit_program_create(c_jit, source, nullptr, 0, function.place()));
  const std::array<const hipjit_program*, 2> parts{made, function};
  EXPECT_EQ(hipjit_program_link(parts.data(), 0, linked.place()), HIPJIT_INVALID_ARGUMENT);
  ASSERT_OK(hipjit_program_link(parts.data(), 2, linked.place()));
  ASSERT_OK(hipjit_program_module(linked, on, nullptr, 0, module.place()));
  ASSERT_OK(hipjit_module_variable(module, "table", variable.place()));
  ASSERT_OK(hipjit_module_kernel(module, "k", kernel.place()));
  std::array table{7, 0};
  std::size_t bytes = 0;
  ASSERT_OK(hipjit_buffer_size(variable, &bytes));
  ASSERT_EQ(bytes, sizeof table);
  ASSERT_OK(hipjit_buffer_upload(variable, table.data(), bytes));
  ASSERT_OK(launch_one(kernel, nullptr));
  ASSERT_OK(hipjit_buffer_download(variable, table.data(), bytes));
  EXPECT_THAT(table, ElementsAre(7, 42));

  ASSERT_OK(hipjit_source_from_bitcode(write("bad.bc", "no bitcode").c_str(), source.place()));
  ASSERT_OK(hipjit_program_create(c_jit, source, nullptr, 0, made.place()));
  EXPECT_NE(hipjit_compile(made, built_for, nullptr, 0, binary.place()), HIPJIT_OK);
  EXPECT_THAT(hipjit_last_error(), HasSubstr("bad.bc"));
}

// One candidate does not compile, one is left out, and one gives a wrong result. So times do not matter.
TEST_P(CApi, Tunes) {
  make_program("template <int N> __global__ void k(int* p) { static_assert(N != 1, \"\"); *p += N; }");
  struct Context {
    const hipjit_program* program;
    const hipjit_device* device;
    Buffer<int> out;
    std::atomic<int> prepared{0};
    std::size_t done = 0;
  } context{made, on, Buffer<int>(device(), 1)};
  const std::array values{1, 2, 3, 4};
  const hipjit_axis axis{"n", values.data(), values.size()};
  auto tuning = sized<hipjit_tuning>();
  tuning.id = "id";
  tuning.axes = &axis;
  tuning.axis_count = 1;
  tuning.context = &context;
  int best = 0;
  EXPECT_EQ(hipjit_tune(made, on, &tuning, &best), HIPJIT_INVALID_ARGUMENT);
  tuning.prepare = [](void* shared, const int* n, void** candidate) {
    Context& all = *static_cast<Context*>(shared);
    ++all.prepared;
    hipjit_kernel* got = nullptr;
    const auto status =
        *n == 2 ? HIPJIT_OK : hipjit_program_kernel(all.program, all.device, cat("k<", *n, ">").c_str(), &got);
    *candidate = got;
    return status;
  };
  tuning.run = [](void* shared, void* candidate, void* stream) {
    return launch_one(static_cast<hipjit_kernel*>(candidate), stream, static_cast<Context*>(shared)->out.data());
  };
  tuning.release_candidate = [](void* candidate) { hipjit_kernel_destroy(static_cast<hipjit_kernel*>(candidate)); };
  tuning.reset = [](void* shared, void* stream) {
    static_cast<Context*>(shared)->out.fill(0, stream);
    return HIPJIT_OK;
  };
  tuning.check = [](void* shared, const int*, int* is_right) {
    *is_right = static_cast<Context*>(shared)->out.download()[0] == 4 ? 1 : 0;
    return HIPJIT_OK;
  };
  tuning.progress = [](void* shared, std::size_t done, std::size_t) {
    static_cast<Context*>(shared)->done = done;
    return HIPJIT_OK;
  };
  hipjit_range output{context.out.data(), sizeof(int), 99};
  tuning.outputs = &output;
  tuning.output_count = 1;
  EXPECT_EQ(hipjit_tune(made, on, &tuning, &best), HIPJIT_INVALID_ARGUMENT);
  output.type = HIPJIT_ELEMENT_INTEGER;
  tuning.start = &values[2];
  for (int round = 0; round < 2; ++round) {
    ASSERT_OK(hipjit_tune(made, on, &tuning, &best));
    EXPECT_EQ(std::exchange(best, 0), 4);
    EXPECT_EQ(context.prepared, 4);
    EXPECT_EQ(context.done, 4);
  }
}

}  // namespace
}  // namespace hipjit::test
