#pragma once

#include <atomic>
#include <map>
#include <string>

#include "hipjit/base/mutex.h"
#include "hipjit/interpose/interposer/wire.h"
#include "hipjit/jit.h"

namespace hipjit::interpose {

// Answers the interposer's questions. Thread-safe.
class Server {
 public:
  explicit Server(Config config) : config_(std::move(config)) {}

  // `asker` is a process id.
  wire::Message answer(const wire::Message& question, int asker);
  // Stops prefetching, so that the counts are final. Returns them, as in "6 hits, 0 compiles".
  [[nodiscard]] std::string finish();

 private:
  wire::Message serve_hiprtc(const wire::Message& question, int asker);
  wire::Message serve_hipcc(const wire::Message& question, int asker);
  // With no hipRTC, it has the one that the settings lead to.
  Jit jit_for(const std::string& hiprtc);

  const Config config_;
  Mutex mutex_;
  std::map<std::string, Jit> jits_ HIPJIT_GUARDED_BY(mutex_);  // by hipRTC
  std::atomic<bool> was_asked_{false};
  std::atomic<unsigned> hits_{0}, compiles_{0}, refused_{0}, left_to_hiprtc_{0}, passed_to_hipcc_{0};
};

}  // namespace hipjit::interpose
