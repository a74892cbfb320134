// Real servers on loopback and a local folder, so a network's own delay is not in these figures.
#include "examples/six_kernels.h"
#include "hipjit/base/file.h"
#include "tests/support/http_servers.h"
#include "tests/support/redis_server.h"
#include "tools/bench/harness.h"
#include "tools/bench/plain_compiler.h"

namespace hipjit::bench {
namespace {

constexpr int kRounds = 7;
constexpr int kHits = 10;
constexpr int kRemoteKernels = 1 + kRounds * kHits;

// Machines that share a remote tier, and ask it for copies of one kernel.
class Fleet {
 public:
  Fleet(const Context& context, std::string url) : context_(context), url_(std::move(url)) {}

  void ask_for_all_on_new_machine() const {
    const Jit jit = new_machine();
    for (int i = 0; i < kRemoteKernels; ++i) ask(jit, i);
  }

  // Each hit is for a kernel that this machine has not seen, and includes storing it in the local cache.
  void measure_hits(const std::string& backend) const {
    wait_for_preparers();
    const PlainCompiler rtc(compiler_files(context_));
    const Jit jit = new_machine();
    int next = 0;
    const auto hit = [&] { require(ask(jit, next++).origin() == Origin::kRemote, "each request hits the server"); };
    const auto plain = [&] { rtc.compile(new_version(text_), saxpy_.options, saxpy_.kernel); };
    hit();
    plain();
    report("remote hit, " + backend, "plain hipRTC", compare(kRounds, repeated(kHits, hit), repeated(1, plain)),
           {Goal::kFaster, 100});
  }

 private:
  [[nodiscard]] Jit new_machine() const {
    Config config = context_.config(temporary_name_for("machine"));
    config.remote = url_;
    return Jit(config);
  }
  Binary ask(const Jit& jit, int number) const {
    return jit.program(Source::text(text_).with_tag(cat(number)), saxpy_.options).compile(Target::parse(kTarget));
  }

  const Context& context_;
  std::string url_;
  examples::Example saxpy_ = examples::six_kernels(context_.kernels)[0];
  std::string text_ = read_file(saxpy_.file);
};

void through(const Context& context, const std::string& backend, const std::string& url) {
  const Fleet fleet(context, url);
  fleet.ask_for_all_on_new_machine();
  fleet.measure_hits(backend);
}

void through_redis(const Context& context) {
  if (!test::RedisServer::is_installed()) return note("remote: SKIPPED Redis, there is no redis-server");
  const test::RedisServer server(context.scratch);
  const Fleet fleet(context, server.url());
  // Asking for the totals adds a few commands and bytes, which the division rounds away.
  for (const char* what : {"a compile that is shared", "a hit"}) {
    server.command({"CONFIG", "RESETSTAT"});
    fleet.ask_for_all_on_new_machine();
    const auto totals = server.statistics();
    note(cat("on Redis, ", what, ": ", totals.at("total_commands_processed") / kRemoteKernels, " commands and ",
             (totals.at("total_net_input_bytes") + totals.at("total_net_output_bytes")) / kRemoteKernels, " bytes"));
  }
  fleet.measure_hits("Redis");
}

void through_nginx(const Context& context) {
  if (!test::WebServer::is_installed()) return note("remote: SKIPPED HTTP, there is no nginx");
  const test::WebServer server(context.scratch);
  through(context, "HTTP", server.url());
  Fleet(context, server.tls_url("127.0.0.1") + "?ca_file=" + server.certificate()).measure_hits("HTTPS");
}

void through_minio(const Context& context) {
  if (!test::S3Server::is_installed()) return note("remote: SKIPPED S3, HIPJIT_TEST_MINIO names no server");
  const test::S3Server server(context.scratch);
  for (const auto& [name, value] : server.variables()) setenv(name.c_str(), value.c_str(), 1);
  through(context, "S3", "s3://kernels");
}

}  // namespace

void remote(const Context& context) {
  setenv("no_proxy", "*", 1);
  in_new_process(
      [&] { through(context, "a folder", "file://" + replace_all(context.scratch, "%", "%25") + "/shared"); });
  for (const auto measure : {through_nginx, through_minio, through_redis}) in_new_process([&] { measure(context); });
}

}  // namespace hipjit::bench
