#pragma once

#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <filesystem>

#include "hipjit/api/jit_state.h"
#include "hipjit/base/access.h"
#include "hipjit/cache/mounts.h"
#include "hipjit/cache/remote/file/backend.h"
#include "tests/support/http_servers.h"
#include "tests/support/redis_server.h"
#include "tests/support/sandbox.h"

namespace hipjit::test {

// A machine is a Config with a cache folder of its own.
class Machines : public Sandbox {
 protected:
  void SetUp() override {
    set_variable("no_proxy", "*");
    skip_without_compiler();
  }

  Config new_machine() {
    Config machine = config;
    machine.cache_dir = path(cat("machine", ++machines_));
    // Only to spare each the reading of the whole compiler, and the preparing of its header.
    if (is_regular_file(path("cache/cache.digests"))) {
      write_file(machine.cache_dir + "/cache.digests", read_file(path("cache/cache.digests")));
      std::filesystem::copy(path("cache/cache.headers"), machine.cache_dir + "/cache.headers");
    }
    return machine;
  }
  // Its uploads are done when it returns.
  Binary on_new_machine(const Source& source, const Strings& options = {}, const Strings& names = {}) {
    return Jit(new_machine()).program(source, options).compile(target, names);
  }
  static Source kernel(int size) { return Source::text(sized_kernel(cat(size))); }

  // Three requests succeed, and only the first meets the trouble.
  void expect_one_warning(const std::string& cause) {
    const Jit jit(new_machine());
    for (const int size : {4, 8, 12}) EXPECT_EQ(size_in(jit.program(kernel(size)).compile(target)), size);
    detail::engine_of(jit).finish_uploads();
    EXPECT_THAT(take_log(), ElementsAre(AllOf(HasSubstr(cause), Not(HasSubstr("s3cret")))));
    EXPECT_EQ(jit.counters().cache_errors, 1);
  }

 private:
  int machines_ = 0;
};

// They share a Redis server.
class Fleet : public Machines {
 protected:
  void SetUp() override {
    Machines::SetUp();
    if (!RedisServer::is_installed()) GTEST_SKIP() << "redis-server is not installed";
    config.remote = server.emplace(path("tmp")).url();
  }

  Strings keys(const std::string& pattern, int database = 0) {
    return split(server->command({"KEYS", pattern}, database), '\n');
  }

  std::optional<RedisServer> server;
};

// They share the backend that the parameter names: "redis", "file", "http", "s3", or "flaky" for a web server that
// fails one request in ten.
class EachRemote : public Machines, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Machines::SetUp();
    if (GetParam() == "file") {
      config.remote = "file://" + path("shared");
    } else if (GetParam() == "redis") {
      if (!RedisServer::is_installed()) GTEST_SKIP() << "redis-server is not installed";
      config.remote = redis.emplace(path("tmp")).url();
    } else if (GetParam() == "http" || GetParam() == "flaky") {
      if (!WebServer::is_installed()) GTEST_SKIP() << "nginx is not installed";
      config.remote = web.emplace(path("tmp")).url(GetParam() == "http" ? "/cache" : "/cache-flaky");
    } else {
      if (!S3Server::is_installed()) GTEST_SKIP() << "HIPJIT_TEST_MINIO names no MinIO server";
      for (const auto& [name, value] : s3.emplace(path("tmp")).variables()) set_variable(name, value);
      config.remote = "s3://kernels/team/a";
    }
    // The server shares its cores with the test, and must not be given up as slow for that.
    config.remote += "?timeout_ms=30000";
  }

  // As a machine would open it.
  [[nodiscard]] std::unique_ptr<RemoteBackend> open_backend() const {
    const RemoteSettings settings = RemoteSettings::parse(config.remote);
    return GetParam() == "file" ? make_folder_backend(settings) : RemoteBackend::open(settings);
  }

  // Runs `body` in a process in which the folder `name` shows the folder "disk" through bindfs, a real FUSE file
  // system. It has another type there, so hipjit cannot tell that it stays on this machine. `body` is given its
  // process.
  void on_fuse_mount(const std::string& name, const std::function<void(int)>& body, bool must_seem_remote = false) {
    constexpr int kCannotMount = 77;
    constexpr int kSeemsLocal = 78;
    const int status = in_child([&] {
      for (const std::string& folder : {path("disk"), path(name)}) make_folders(folder);
      if (unshare(CLONE_NEWNS) != 0 || mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) != 0 ||
          !output_of({"bindfs", "--no-allow-other", "-o", "subtype=cluster", path("disk"), path(name)})) {
        return kCannotMount;
      }
      int file_system = processes_with(path("disk")).at(0);
      const std::unique_ptr<int, void (*)(int*)> ender(&file_system, [](int* process) { kill(*process, SIGKILL); });
      if (must_seem_remote && mount_kind_of(path(name)) == MountKind::kLocal) return kSeemsLocal;
      body(file_system);
      return 0;
    });
    if (status == kCannotMount) GTEST_SKIP() << "it needs bindfs, and the privilege to mount";
    if (status == kSeemsLocal) GTEST_SKIP() << "this bindfs does not let its mount have another type";
    EXPECT_EQ(status, 0);
  }

  std::optional<RedisServer> redis;
  std::optional<WebServer> web;
  std::optional<S3Server> s3;
};

#define HIPJIT_WITH_REMOTES(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(With, Suite, testing::Values(__VA_ARGS__), [](auto& info) { return info.param; })

}  // namespace hipjit::test
