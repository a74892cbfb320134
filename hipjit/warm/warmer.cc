#include "hipjit/warm/warmer.h"

#include "hipjit/base/mutex.h"
#include "hipjit/base/parallel.h"
#include "hipjit/cache/pack/packing.h"
#include "hipjit/warm/programs.h"

namespace hipjit {
namespace {

// Checking the speed-ups on a new compiler takes as long as they save on about this many compiles.
constexpr std::size_t kTasksThatRepayTheCheck = 32;

struct Task {
  const ManifestProgram* program;
  std::string target;
  Strings names;
};

// The names of each request. Kernels that are compiled together can change each other's code, so each is compiled
// alone unless the manifest says otherwise.
std::vector<Strings> requests_of(const ManifestProgram& program) {
  if (program.together || program.names.empty()) return {program.names};
  std::vector<Strings> requests;
  for (const std::string& name : program.names) requests.push_back({name});
  return requests;
}

class Warmer {
 public:
  Warmer(Engine& engine, const std::string& path, const WarmOptions& options)
      : engine_(engine), options_(options), manifest_(read_manifest(path)), folder_(real_path(folder_of(path))) {
    Strings chosen;
    for (const std::string& target : options.targets) chosen.push_back(Target::parse(target).name());
    const bool is_record = status_of(cat(path, kMorePrograms)).has_value();
    // Targets alternate, so that their precompiled headers are built side by side.
    for (const ManifestProgram& program : manifest_.programs) {
      const Strings targets = targets_for(program, manifest_.targets, chosen);
      report_.total += targets.size() * std::max<std::size_t>(program.names.size(), 1);
      // A record has a file for each request, and so grows only as the application has.
      if (!is_record) check_limit(path + ": the number of combinations", report_.total, kMostCombinations);
      for (const Strings& names : requests_of(program)) {
        for (const std::string& target : targets)
          tasks_.push_back({.program = &program, .target = target, .names = names});
      }
    }
    for (const std::string& target : std::set(chosen.begin(), chosen.end())) {
      const auto is_for_it = [&](const Task& task) {
        return serves(task.target, target) || serves(target, task.target);
      };
      if (std::ranges::any_of(tasks_, is_for_it)) continue;
      ++report_.total;
      report_.failures.push_back({.source = path,
                                  .target = target,
                                  .message = "the manifest has no program for this target",
                                  .code = ErrorCode::kInvalidArgument});
    }
  }

  WarmReport run() {
    Lock lock(mutex_);
    if (report_.total == 0) engine_.log.write(LogLevel::kWarn, "the manifest has no program");
    if (options_.on_progress) options_.on_progress(report_);
    lock.unlock();
    run_in_parallel(tasks_.size(), engine_.config.jobs, [this](std::size_t i) { run(tasks_[i]); });
    for (const EntryPtr& choice : manifest_.choices) add_choice(choice);
    lock.lock();
    for (const Digest& key : engine_.finish_uploads()) report_.not_uploaded += met_.count(key);
    std::ranges::sort(report_.failures, {}, [](auto& f) { return std::tie(f.source, f.options, f.name, f.target); });
    if (is_packing() && report_.failures.empty()) pack_entries(options_.pack, entries_, engine_.log);
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool is_packing() const { return !options_.pack.empty(); }

  bool can_compile(const Target& target) {
    return !engine_.config.no_compile && engine_.compilers.try_find(vendor_of(target.name()));
  }

  // It goes where code for its target goes.
  void add_choice(const EntryPtr& choice) {
    const auto is_for_it = [&](const Task& task) {
      return runs_on(task.target, choice->target) || serves(choice->target, task.target);
    };
    if (!options_.targets.empty() && std::ranges::none_of(tasks_, is_for_it)) return;
    if (engine_.add_choice(choice)) upload_if_local(choice, Origin::kDisk);
    const CompilerPtr compiler = engine_.compilers.try_find(vendor_of(choice->target));
    if (compiler && compiler->identity != choice->compiler) {
      engine_.log.warn_once("choices",
                            "choices in the record were tuned with another compiler; only a pack serves them");
    }
    const Lock lock(mutex_);
    entries_.push_back(choice);
  }

  void run(const Task& task) {
    const Target target = Target::parse(task.target);
    // Only the first task waits for the check, so that the other threads go on compiling meanwhile.
    const bool checks_speed_ups = &task == tasks_.data() && tasks_.size() >= kTasksThatRepayTheCheck;
    const RequestOptions options{
        .is_for_pack = is_packing(),
        .may_use_packs = !engine_.uploads() || !can_compile(target),
        .speed_ups = checks_speed_ups ? SpeedUpPolicy::kWaitForAll : SpeedUpPolicy::kWaitForHeaders};
    std::optional<Outcome> outcome;
    try {
      const ProgramPtr program = make_program(*task.program, task.target, folder_, engine_.log);
      outcome = engine_.get(make_request(*program, target, task.names, engine_.config, options), Mode::kCompile);
    } catch (const Error& error) {
      return report_failure(task, error);
    }
    for (const Answer* answer : outcome->answers()) {
      if (answer->entry) upload_and_pack(*answer);
    }
    report_binary(task, *outcome->binary);
  }

  // Why a kernel, or with no name any kernel, cannot get the manifest's shared memory.
  static std::optional<std::string> why_shared_memory_is_short(const Task& task, const Binary& binary,
                                                               const std::string& name) {
    if (!task.program->hiprtc_name.empty()) return std::nullopt;
    try {
      for (const KernelInfo& kernel : name.empty() ? binary.kernels() : std::vector{binary.kernel(name)}) {
        binary.validate(kernel.symbol, {.shared_bytes = task.program->dynamic_shared});
      }
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  // What was compiled has been uploaded already. An entry from a pack cannot be, since it lacks some of its
  // dependencies. So a job that uploads takes nothing from packs, unless it cannot compile.
  void upload_if_local(const EntryPtr& entry, Origin origin) {
    const bool is_local = origin == Origin::kDisk || origin == Origin::kMemory;
    Lock lock(mutex_);
    if (!met_.insert(entry->key).second) return;
    if (origin == Origin::kPack && engine_.uploads()) ++report_.not_uploaded;
    lock.unlock();
    if (is_local) engine_.upload(entry);
  }

  void upload_and_pack(const Answer& answer) {
    upload_if_local(answer.entry, answer.origin);
    if (!is_packing()) return;
    auto entry = std::make_shared<Entry>(*answer.entry);
    entry->source_name = answer.request.source->listed_name();  // it may have been cached under another name
    const Lock lock(mutex_);
    entries_.push_back(std::move(entry));
  }

  void report_binary(const Task& task, const Binary& binary) {
    const Lock lock(mutex_);
    for (const std::string& name : task.names.empty() ? Strings{""} : task.names) {
      if (const auto shortage = why_shared_memory_is_short(task, binary, name)) {
        add_failure(task, name, ErrorCode::kLimitExceeded, *shortage);
      } else {
        ++(binary.origin() == Origin::kCompiled ? report_.compiled : report_.cached);
      }
    }
    if (options_.on_progress) options_.on_progress(report_);
  }

  void report_failure(const Task& task, const Error& error) {
    const Lock lock(mutex_);
    std::string message = error.what();
    for (const std::string& name : task.names.empty() ? Strings{""} : task.names) {
      add_failure(task, name, error.code(), message);
      // A compiler's log is given once, however many names were compiled together.
      message.resize(std::min(message.size(), message.find('\n')));
    }
    if (options_.on_progress) options_.on_progress(report_);
  }

  void add_failure(const Task& task, const std::string& name, ErrorCode code, const std::string& message)
      HIPJIT_REQUIRES(mutex_) {
    report_.failures.push_back({.source = task.program->source,
                                .options = options_for(*task.program, task.target),
                                .name = name,
                                .target = task.target,
                                .message = message,
                                .code = code});
  }

  Engine& engine_;
  const WarmOptions& options_;
  Manifest manifest_;
  std::string folder_;
  std::vector<Task> tasks_;

  Mutex mutex_;
  WarmReport report_ HIPJIT_GUARDED_BY(mutex_);
  std::vector<EntryPtr> entries_ HIPJIT_GUARDED_BY(mutex_);
  std::set<Digest> met_ HIPJIT_GUARDED_BY(mutex_);
};

}  // namespace

WarmReport warm_manifest(Engine& engine, const std::string& path, const WarmOptions& options) {
  return Warmer(engine, path, options).run();
}

}  // namespace hipjit
