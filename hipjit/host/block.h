#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "hipjit/host/launch.h"

namespace hipjit::driver {

// Runs blocks, one at a time, on the calling thread, each kernel by its Schedule. In the general one, a block's threads
// run one after another on one fiber, and a thread keeps that fiber only if it has to wait.
class BlockRunner {
 public:
  BlockRunner();
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;
  ~BlockRunner();

  // Runs the blocks numbered from `first` up to `end`. Returns why one failed, if one did.
  std::optional<std::string> run(const HostLaunch& launch, std::uint64_t first, std::uint64_t end);

 private:
  class Scheduler;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace hipjit::driver
