#include "hipjit/interpose/server.h"

#include "hipjit/api/jit_state.h"
#include "hipjit/base/library.h"
#include "hipjit/interpose/hipcc/stand_in.h"

namespace hipjit::interpose {
namespace {

// We take spellings that hipRTC does not, and it must be the one to refuse them.
Target target_of(const Strings& options, const std::string& device) {
  Strings named;
  for (const std::string& option : options) {
    if (starts_with_any(option, Strings{"--offload-arch=", "--gpu-architecture="})) {
      named.push_back(option.substr(option.find('=') + 1));
    } else if (starts_with_any(option, Strings{"--offload-arch", "--gpu-architecture", "-arch", "--include-path",
                                               "-save-temps", "--save-temps"})) {
      decline(cat("the option ", option));
    }
  }
  if (named.empty() && !device.empty()) named = {device};
  if (named.size() != 1 || !named[0].starts_with("gfx") || named[0] != lower_case(trim(named[0]))) {
    decline("it does not name one AMD target, and no GPU gives one");
  }
  return Target::parse(named[0]);
}

// What reaches the compiler by a way that the key does not follow must be the same here as there.
void check_same_surroundings(const wire::Message& question, int asker) {
  for (const char* link : {"/ns/mnt", "/root"}) {
    if (!same_file(status_of(cat("/proc/", asker, link)), status_of(cat("/proc/self", link)))) {
      decline("the program sees another file system");
    }
  }
  for (const char* name : kRocmVariables) {
    if (variable_in(question[wire::kEnvironment], name) != environment_variable(name)) {
      decline(cat("the program has changed ", name, "; set it for hipjit run too"));
    }
  }
  if (status_of(join_path(question[wire::kFacts][wire::kFolder], "hiprtc_runtime.h"))) {
    decline("hiprtc_runtime.h in the working directory replaces the built-in header");
  }
}

// From ROCm 5.3 on, the runtime holds a copy of the hipRTC beside it.
std::string hiprtc_in(const std::string& library) {
  std::string path = real_path(library);
  if (path.empty()) decline(library + " is gone");
  if (const std::string beside = library_in(folder_of(path), "libhiprtc.so");
      file_name_of(path).starts_with("libamdhip64") && !beside.empty()) {
    const auto version = [](const std::string& file) { return file.substr(std::min(file.size(), file.rfind(".so"))); };
    if (version(real_path(beside)) == version(path)) path = real_path(beside);
  }
  return path;
}

}  // namespace

Jit Server::jit_for(const std::string& hiprtc) {
  const Lock lock(mutex_);
  if (const auto known = jits_.find(hiprtc); known != jits_.end()) return known->second;
  Config config = config_;
  if (!hiprtc.empty()) config.hiprtc = hiprtc;
  return jits_.emplace(hiprtc, Jit(config)).first->second;
}

wire::Message Server::serve_hiprtc(const wire::Message& question, int asker) {
  const Strings& facts = question.at(wire::kFacts);
  const Strings& names = question.at(wire::kNames);
  check_same_surroundings(question, asker);
  if (std::set(names.begin(), names.end()).size() != names.size()) decline("a name expression is added twice");
  const Target target = target_of(question[wire::kOptions], facts.at(wire::kDeviceTarget));
  auto source = detail::SourceState::of_hiprtc_program(facts.at(wire::kSource), facts[wire::kProgramName]);
  for (std::size_t i = 0; i < question[wire::kHeaderNames].size(); ++i) {
    source.headers.add(question[wire::kHeaderNames][i], question[wire::kHeaderTexts].at(i));
  }
  std::vector<const char*> environment;
  for (const std::string& variable : question[wire::kEnvironment]) environment.push_back(variable.c_str());
  environment.push_back(nullptr);
  const std::string& folder = facts[wire::kFolder];
  const Jit jit = jit_for(hiprtc_in(join_path(folder, facts[wire::kLibrary])));
  const ProgramDefinition program(std::make_shared<const detail::SourceState>(std::move(source)),
                                  question[wire::kOptions], folder, environment.data());

  Engine& engine = detail::engine_of(jit);
  const Answer answer = engine.get(make_request(program, target, names, engine.config), Mode::kCompile).program;
  ++(answer.origin == Origin::kCompiled ? compiles_ : hits_);
  const Entry& entry = *answer.entry;
  Strings symbols;
  for (const std::string& name : names) {
    const auto lowered = std::ranges::find(entry.names, name, &LoweredName::expression);
    symbols.push_back(lowered != entry.names.end() ? lowered->symbol : "");
  }
  const std::size_t mark = std::min(entry.log.find(kPrintedMark), entry.log.size());
  const SearchRoots& roots = answer.request.query.roots;
  return {{roots.fill_log(entry.log.substr(0, mark))}, {entry.code}, symbols, {roots.fill_log(entry.log.substr(mark))}};
}

wire::Message Server::serve_hipcc(const wire::Message& question, int asker) {
  const HipccCall call{.program = real_path(cat("/proc/", asker, "/exe")),
                       .arguments = question[wire::kOptions],
                       .folder = question[wire::kFacts][wire::kFolder],
                       .environment = question[wire::kEnvironment]};
  const GencoCommand command = GencoCommand::parse(call);
  check_same_surroundings(question, asker);
  const Jit jit = jit_for(real_path(hiprtc_beside(call.program)));
  HipccResult result = stand_in_for_hipcc(detail::engine_of(jit), call, command);
  ++(result.was_compiled ? compiles_ : hits_);
  return {{""}, {std::move(result.bytes)}, {std::move(result.output)}, {std::move(result.log)}};
}

wire::Message Server::answer(const wire::Message& question, int asker) {
  if (question.size() != wire::kQuestionSize || question[wire::kFacts].size() != wire::kFactCount) return {};
  was_asked_ = true;
  const bool is_hipcc = question[wire::kFacts][wire::kLibrary].empty();
  try {
    return is_hipcc ? serve_hipcc(question, asker) : serve_hiprtc(question, asker);
  } catch (const std::exception& error) {
    if (config_.no_compile && (!is_hipcc || is_among("--genco", question[wire::kOptions]))) {
      ++refused_;
      Log(config_).write(LogLevel::kWarn, error.what());
      return {{cat("hipjit: ", error.what(), "\n")}, {}, {}, {}};
    }
    ++(is_hipcc ? passed_to_hipcc_ : left_to_hiprtc_);
    Log(config_).write(LogLevel::kInfo, cat(is_hipcc ? "passed on to hipcc: " : "left to hipRTC: ", error.what()));
    return {};
  }
}

std::string Server::finish() {
  if (!was_asked_) return "neither hipRTC nor hipcc was called to compile";
  unsigned prefetched = 0;
  const Lock lock(mutex_);
  for (const auto& [hiprtc, jit] : jits_) {
    Prefetcher& prefetcher = detail::engine_of(jit).prefetcher;
    prefetcher.stop(nullptr);
    prefetched += prefetcher.compiles();
  }
  const auto counted = [](unsigned count, const char* what) { return cat(count, " ", what, count == 1 ? "" : "s"); };
  const auto if_any = [](unsigned count, const char* what) { return count > 0 ? cat(", ", count, " ", what) : ""; };
  return cat(counted(hits_, "hit"), ", ", counted(compiles_, "compile"), if_any(prefetched, "prefetched"),
             if_any(refused_, "refused under HIPJIT_NO_COMPILE"), if_any(left_to_hiprtc_, "left to hipRTC"),
             if_any(passed_to_hipcc_, "passed on to hipcc"),
             left_to_hiprtc_ + passed_to_hipcc_ > 0 ? " (HIPJIT_LOG=info says why)" : "");
}

}  // namespace hipjit::interpose
