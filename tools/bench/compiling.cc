// Against plain hipRTC, called in the measuring process as an application would call it.
#include <cmath>

#include "examples/six_kernels.h"
#include "hipjit/front/manifest.h"
#include "tools/bench/plain_hiprtc.h"

namespace hipjit::bench {
namespace {

void write_copies(const Context& context, int copies, const std::string& path) {
  const std::string text = read_file(context.kernels + "/manifest.json");
  const std::size_t begin = text.find('[', text.find("\"programs\"")) + 1;
  const std::size_t end = text.rfind(']');
  const std::string folder = real_path(context.kernels);
  Strings programs;
  for (int copy = 0; copy < copies; ++copy) {
    programs.push_back(replace_all(replace_all(text.substr(begin, end - begin), R"("source": ")",
                                               cat(R"("tag": ")", copy, R"(", "source": ")", folder, "/")),
                                   R"(["include"])", cat("[\"", folder, "/include\"]")));
  }
  write_file(path, cat(text.substr(0, begin), join(programs, ","), text.substr(end)));
}

}  // namespace

// Both sides have compiled before: the compiler is loaded, and hipjit has its precompiled header.
void miss(const Context& context) {
  const PlainHipRtc rtc(context);
  const Jit jit(context.config());
  Medians logs;
  int version = 0;
  const auto all = examples::six_kernels(context.kernels);
  for (const examples::Example& example : all) {
    const std::string text = read_file(example.file);
    std::string ours;
    std::string plain;
    const Trial with_hipjit = repeated(1, [&] {
      const Binary binary = jit.program(Source::text(cat(text, "// ", ++version)), example.options)
                                .compile(Target::parse(kTarget), {example.kernel});
      require(binary.origin() == Origin::kCompiled, "each request misses");
      ours = entry_of(binary).code;
    });
    const Trial without = repeated(1, [&] { plain = rtc.compile(text, example.options, example.kernel); });
    with_hipjit();
    without();
    const Medians medians = compare(7, with_hipjit, without);
    require(ours == plain, "both give the same bytes");
    report("  miss, " + example.kernel, "plain hipRTC", medians, {});
    logs = {logs.ours + std::log(medians.ours), logs.baseline + std::log(medians.baseline),
            logs.baseline_again + std::log(medians.baseline_again)};
  }
  const auto mean = [&](double sum) { return std::exp(sum / static_cast<double>(all.size())); };
  report("miss, geometric mean of the six", "plain hipRTC",
         {mean(logs.ours), mean(logs.baseline), mean(logs.baseline_again)}, {Goal::kFaster, 5});
}

// A new process on each side, from its start to its end.
void first_miss(const Context& context) {
  const Strings files = hiprtc_files(context);
  const std::string path = context.kernels + "/saxpy.hip";
  int run = 0;
  ProcessCost ours;
  ProcessCost theirs;
  const Trial with_hipjit = [&] {
    const Config config = context.config(cat("cache", ++run));
    ours = in_new_process([&] { Jit(config).program(Source::file(path), {"-O3"}).compile(Target::parse(kTarget)); });
    return ours.seconds;
  };
  const Trial plain = [&] {
    return (theirs = in_new_process([&] { PlainHipRtc(files).compile(read_file(path), {"-O3"}, "saxpy"); })).seconds;
  };
  report("first miss on an empty cache", "plain hipRTC's first", compare(9, with_hipjit, plain), {Goal::kWithin, 1.5});
  note_peaks(ours, theirs);
}

// Each kernel is new, and uses a little of 300 KB of copies of `piece`, as kernels use a library.
static void behind_headers(const Context& context, const std::string& what, const char* piece) {
  std::string header = "#pragma once\n";
  for (int i = 0; header.size() < 300'000; ++i) header += replace_all(piece, "@", cat(i));
  write_file(context.scratch + "/include/library.h", header);
  const Strings options{"-O3", "-I" + context.scratch + "/include"};
  const auto text = [](int number) {
    return cat("#include <library.h>\n__global__ void k(float* p) { p[threadIdx.x] = step", number,
               "(p[0], p[1]); }\n");
  };
  const auto ask = [&](const Jit& jit, int number) {
    const Binary binary = jit.program(Source::text(text(number)), options).compile(Target::parse(kTarget));
    require(binary.origin() == Origin::kCompiled, "each request misses");
    return entry_of(binary).code;
  };
  const ProcessCost first = in_new_process([&] { ask(Jit(context.config("first")), 0); });
  const ProcessCost plain_first = in_new_process([&] { PlainHipRtc(context).compile(text(0), options, "k"); });

  const PlainHipRtc rtc(context);
  const Jit jit(context.config());
  int number = 0;
  std::string ours = ask(jit, number);
  report(what, "plain hipRTC",
         compare(5, repeated(1, [&] { ours = ask(jit, ++number); }),
                 repeated(1, [&] { rtc.compile(text(number), options, "k"); })),
         {Goal::kFaster, 6});
  require(ours == rtc.compile(text(number), options, "k"), "both give the same bytes");
  report("  the first, in a new process", "plain hipRTC's, once",
         {first.seconds, plain_first.seconds, plain_first.seconds}, {});
  note_peaks(first, plain_first);
}

// Clang puts off instantiating a function template until the end of each source, precompiled or not.
void large_headers(const Context& context) {
  in_new_process([&] {
    behind_headers(context, "miss behind 300 KB of functions", R"(
        template <class T> __device__ T twice@(T x) { return x + x * @; }
        __device__ inline float step@(float x, float y) {
          const float values[] = {x, y, x * y, fmaxf(x, y)};
          float total = 0;
          for (int i = 0; i < 4; ++i) total += values[i] * @;
          return x > @ ? total : __shfl_down(y, 1) + expf(x);
        })");
  });
  behind_headers(context, "miss behind 300 KB that instantiate", R"(
        template <class T, int N> struct Tile@ {
          T values[N];
          __device__ T sum() const { T total = 0; for (int i = 0; i < N; ++i) total += values[i] * @; return total; }
        };
        __device__ inline float step@(float x, float y) {
          Tile@<float, 4> tile{{x, y, x * y, fmaxf(x, y)}};
          return x > @ ? tile.sum() : __shfl_down(y, 1) + expf(x);
        })");
}

// A disk hit, with a new Program each time, which reads the source and checks every header.
void many_headers(const Context& context) {
  constexpr int kHeaders = 50;
  std::string text;
  std::string sum = "x";
  for (int i = 0; i < kHeaders; ++i) {
    std::string header = "#pragma once\n";
    for (int f = 0; f < 20; ++f)
      header += cat("__device__ inline float f", i, "_", f, "(float x) { return x * ", f + 2, " + ", i, "; }\n");
    write_file(cat(context.scratch, "/include/h", i, ".h"), header);
    text += cat("#include \"h", i, ".h\"\n");
    sum += cat(" + f", i, "_3(x)");
  }
  text += cat("extern \"C\" __global__ void sum(float* out, float x) { *out = ", sum, "; }\n");
  write_file(context.scratch + "/sum.hip", text);
  const Strings options{"-O3", "-I" + context.scratch + "/include"};
  const PlainHipRtc rtc(context);
  Config config = context.config();
  config.memory_size = 0;
  const Jit jit(config);
  const auto ask = [&] {
    return jit.program(Source::file(context.scratch + "/sum.hip"), options).compile(Target::parse(kTarget));
  };
  ask();
  report("disk hit with 50 headers", "plain hipRTC",
         compare(7, repeated(200, [&] { require(ask().origin() == Origin::kDisk, "each request hits the disk"); }),
                 repeated(1, [&] { rtc.compile(text, options, "sum"); })),
         {Goal::kFaster, 1000});
}

void warm(const Context& context) {
  const Strings files = hiprtc_files(context);
  const std::string path = context.kernels + "/manifest.json";
  int run = 0;
  const auto warm_new_cache = [&](const std::string& manifest, std::uint64_t count) {
    const Config config = context.config(cat("cache", ++run));
    return in_new_process([&] { require(Jit(config).warm(manifest).compiled == count, "every kernel is compiled"); });
  };
  const auto one_at_a_time = [&] {
    const PlainHipRtc rtc(files);
    const Manifest manifest = read_manifest(path);
    for (ManifestProgram program : manifest.programs) {
      for (const std::string& folder : program.include_dirs)
        program.options.push_back(cat("-I", context.kernels, "/", folder));
      const std::string text = read_file(join_path(context.kernels, program.source));
      for (const std::string& target : manifest.targets) {
        for (const std::string& name : program.names.empty() ? Strings{""} : program.names) {
          rtc.compile(text, program.options, name, target);
        }
      }
    }
  };
  ProcessCost small;
  ProcessCost large;
  const Trial ours = [&] { return (small = warm_new_cache(path, 46)).seconds; };
  report("warm 46 kernels", "plain hipRTC, one at a time",
         compare(3, ours, [&] { return in_new_process(one_at_a_time).seconds; }), {Goal::kFaster, 10});
  in_new_process([&] {
    const Jit jit(context.config(cat("cache", run)));
    require(jit.warm(path).cached == 46 && jit.counters().compiles == 0, "warming again compiles nothing");
  });

  write_copies(context, 10, context.scratch + "/ten.json");
  const Trial ten = [&] { return (large = warm_new_cache(context.scratch + "/ten.json", 460)).seconds; };
  report("warm 460 kernels", "warm 46 kernels", compare(3, ten, ours), {Goal::kWithin, 10});
  note(cat("  warming again compiles nothing; the largest process peaks at ", std::lround(small.peak_megabytes),
           " MB for 46 and ", std::lround(large.peak_megabytes), " MB for 460"));
}

}  // namespace hipjit::bench
