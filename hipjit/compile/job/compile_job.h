// What a worker is asked to compile, and what it answers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hipjit/artifact/search_roots.h"
#include "hipjit/base/text.h"
#include "hipjit/compile/job/header_choice.h"
#include "hipjit/compile/job/installation.h"
#include "hipjit/error.h"

namespace hipjit {

struct Header {
  std::string name;
  std::string text;
};

// One input of a link.
struct LinkPart {
  std::string name;  // for messages
  std::string code;
  Strings options;  // that it was compiled with, if hipjit compiled it
};

// Speed-ups need files that take about as long to make as a plain compile. This says who waits for them.
enum class SpeedUpPolicy : std::uint8_t {
  kPlain,           // use no speed-up
  kBackground,      // use what is ready, and have the rest prepared for later jobs
  kWaitForHeaders,  // for one job of many, where only their total time counts
  kWaitForAll,      // also wait for the speed-ups to be checked against this compiler
};

struct CompileJob {
  CompilerInstallation compiler{};
  std::string target{};
  std::string text{};
  std::vector<Header> headers{};
  Strings options{};    // Options::words; its folders are the include roots of `roots`
  Strings variables{};  // already in the worker's environment
  SearchRoots roots{};
  Strings names{};                    // name expressions, as the user wrote them
  Strings name_keys{};                // the canonical form of each; sorted and distinct
  bool is_hiprtc_compatible = false;  // no bundled header, and the names go to hipRTC as they are
  // It must give what hipcc would. So there is one attempt, and the compiler reads the source under its own name.
  bool is_for_hipcc = false;
  std::string debug_name{};      // with that: what the line tables call the source, if not by its name
  HeaderChoice header_choice{};  // the worker sets it for each attempt
  SpeedUpPolicy speed_ups = SpeedUpPolicy::kBackground;
  Strings speed_ups_left_out{};
  std::string prepared_folder{};  // where workers share precompiled headers; may be empty
  std::uint64_t prepared_bound = 0;
  std::uint64_t timeout_seconds = 0;  // for preparing in the background

  // With these, the job is a link, and has no text.
  std::vector<LinkPart> parts{};
  Strings symbols{};  // one for each of the names, as its part lowered it
};

// What became of one speed-up in one compile.
struct SpeedUpReport {
  enum class State : std::uint8_t {
    kUsed,
    kNotNeeded,    // it has nothing to offer this source
    kUnprepared,   // it will serve later jobs
    kOff,          // for this job
    kUnavailable,  // for any job with this compiler and these settings
    kFailed,       // the compile failed with it, and succeeded without
  };
  std::string name{};
  State state = State::kOff;
  std::string reason{};  // why it was not used
};

struct CompileReply {
  bool succeeded = false;
  ErrorCode error = ErrorCode::kCompileFailed;
  std::string message;
  Entry entry;                             // all that the compiler knows; on failure, only the log and the dependencies
  std::optional<std::string> uncacheable;  // why its dependencies are not known, so that it must not be stored
  Strings failed_attempts;                 // the first error of each attempt with other headers
  Strings final_options;
  std::vector<SpeedUpReport> speed_ups;
};

// Besides the source, these can name a macro or a type. Each is on a line.
inline std::string text_beside_source(const CompileJob& job) {
  return cat(join(job.options, "\n"), "\n", join(job.variables, "\n"), "\n", join(job.names, "\n"), "\n");
}

void fields(auto& archive, Header& h) { archive(h.name, h.text); }
void fields(auto& archive, LinkPart& p) { archive(p.name, p.code, p.options); }
void fields(auto& archive, CompileJob& j) {
  archive(j.compiler, j.target, j.text, j.headers, j.options, j.variables, j.roots, j.names, j.name_keys,
          j.is_hiprtc_compatible, j.is_for_hipcc, j.debug_name, j.header_choice, j.speed_ups, j.speed_ups_left_out,
          j.prepared_folder, j.prepared_bound, j.timeout_seconds, j.parts, j.symbols);
}
void fields(auto& archive, SpeedUpReport& r) { archive(r.name, r.state, r.reason); }
void fields(auto& archive, CompileReply& r) {
  archive(r.succeeded, r.error, r.message, r.entry, r.uncacheable, r.failed_attempts, r.final_options, r.speed_ups);
}

}  // namespace hipjit
