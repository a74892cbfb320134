#pragma once

#include "tests/support/redis_server.h"
#include "tests/support/sandbox.h"

namespace hipjit::test {

// A machine is a Config with a cache folder of its own.
class Fleet : public Sandbox {
 protected:
  void SetUp() override {
    skip_without_compiler();
    if (!RedisServer::is_installed()) GTEST_SKIP() << "redis-server is not installed";
    config.remote = server.emplace(path("tmp")).url();
  }

  Config new_machine() {
    Config machine = config;
    machine.cache_dir = path(cat("machine", ++machines_));
    // Only to spare each the reading of the whole compiler.
    if (is_regular_file(path("cache/cache.digests"))) {
      write_file(machine.cache_dir + "/cache.digests", read_file(path("cache/cache.digests")));
    }
    return machine;
  }
  // Its uploads are done when it returns.
  Binary on_new_machine(const Source& source, const Strings& options = {}, const Strings& names = {}) {
    return Jit(new_machine()).program(source, options).compile(target, names);
  }
  static Source kernel(int size) { return Source::text(sized_kernel(cat(size))); }
  Strings keys(const std::string& pattern, int database = 0) {
    return split(server->command({"KEYS", pattern}, database), '\n');
  }

  std::optional<RedisServer> server;

 private:
  int machines_ = 0;
};

}  // namespace hipjit::test
