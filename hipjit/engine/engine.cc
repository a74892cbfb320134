#include "hipjit/engine/engine.h"

#include "hipjit/base/parallel.h"
#include "hipjit/base/thread_scope.h"
#include "hipjit/cache/file_lease.h"
#include "hipjit/cache/pack/packing.h"
#include "hipjit/cache/remote/remote_lease.h"
#include "hipjit/engine/cache_writer.h"
#include "hipjit/engine/explain.h"
#include "hipjit/engine/kernel_names.h"
#include "hipjit/engine/linking.h"
#include "hipjit/engine/repeat/recipe.h"

namespace hipjit {
namespace {

void note_miss() {
  if (Prefetcher::Watch* watch = ThreadScope<Prefetcher::Watch>::current()) watch->note_miss();
}

// The application may yet write a header that the source needs. So a request that has joined this compile must not
// share its CompileError.
EntryPtr compile_ahead(CompileRunner& runner, Answer& answer, const CompilerInstallation& compiler,
                       const std::vector<Answer>& link_inputs) try {
  return runner.compile(answer, compiler, link_inputs);
} catch (const CompileError& error) {
  throw Error(error.code(), summary_of(error));
}

}  // namespace

Engine::Engine(const Config& validated, FolderUse use)
    : config(validated),
      log(config),
      folder(choose_cache_folder(config, use, log)),
      digests(folder.digests()),
      workers(config, log),
      compilers(config, digests),
      generated_texts(config, log),
      tiers_(config, folder, compilers, digests, log,
             [this](const StoreJob& job) { return write_in_worker(workers, job); }),
      dumper_(config, log),
      reporter_(config, log),
      counters(folder.counters(), log, tiers_.remote.get()),
      runner(config, folder, workers, counters, log),
      recorder(config.record, log),
      scheduler(*this),
      polled_compiles(*this),
      prefetcher(*this) {
  if (recorder.is_on()) observers_.push_back(&recorder);
  if (!config.dump.empty()) observers_.push_back(&dumper_);
  if (reporter_.is_on()) observers_.push_back(&reporter_);
}

Outcome Engine::get(Request request, Mode mode) {
  Outcome outcome{.program = {.request = std::move(request)}};
  run(outcome, mode);
  return outcome;
}

Answer Engine::make_ready(Request request) {
  Outcome outcome{.program = {.request = std::move(request)}};
  find_with_kernels(outcome, Mode::kCompile);
  for (const Answer* answer : outcome.answers()) {
    if (answer->entry && answer->origin == Origin::kCompiled) outcome.program.origin = Origin::kCompiled;
  }
  return std::move(outcome.program);
}

void Engine::run(Outcome& outcome, Mode mode) try {
  if (reporter_.is_on()) outcome.start = Clock::now();
  generated_texts.check_ids(outcome.program.request);
  Prefetcher::Watch watch(prefetcher, outcome);
  const ThreadScope<Prefetcher::Watch> watching(watch);
  find_with_kernels(outcome, mode);
  if (mode == Mode::kExplain) {
    outcome.explanation = explain(outcome);
  } else if (outcome.program.entry) {
    outcome.binary = accept(outcome);
    if (RequestObserver* own = ThreadScope<RequestObserver>::current()) own->answered(outcome);
    for (RequestObserver* observer : observers_) observer->answered(outcome);
  }
} catch (const std::exception& error) {
  if (mode != Mode::kCompile) throw;
  if (RequestObserver* own = ThreadScope<RequestObserver>::current()) own->failed(outcome, error.what());
  for (RequestObserver* observer : observers_) observer->failed(outcome, error.what());
  throw;
}

// Asks for the name expressions, and asks again if a plain name turns out to need that too.
void Engine::find_with_kernels(Outcome& outcome, Mode mode) {
  Answer& program = outcome.program;
  outcome.kernels = canonical_names_of(program.request);
  program.request.query.names = name_expressions_among(outcome.kernels, *program.request.source);
  find_program(outcome, mode);
  if (!program.entry || program.request.query.names.size() == outcome.kernels.size()) return;

  Strings more = names_to_ask_for_after(outcome.kernels, *program.entry);
  if (more.size() == program.request.query.names.size()) return;
  const auto [first_entry, first_origin] = std::pair(std::move(program.entry), program.origin);
  program.request.query.names = std::move(more);
  try {
    find_program(outcome, mode);
  } catch (const Error& error) {
    if (mode != Mode::kCompile ||
        !is_among(error.code(), std::array{ErrorCode::kCompileFailed, ErrorCode::kUnknownKernel}))
      throw;
    // The name is no kernel. accept() says so, and lists those of the first entry.
    program.entry = first_entry;
    program.origin = first_origin;
  }
}

// A link's key is made from its parts' code, so they are found first.
void Engine::find_program(Outcome& outcome, Mode mode) {
  if (outcome.program.request.parts.empty()) return find(outcome.program, mode);
  PartFinder finder(outcome, [&](const std::vector<Answer*>& parts) { find_parts(parts, mode); });
  if (!finder.find_all(/*throws_for_unknown_name=*/mode == Mode::kCompile)) return;
  find(outcome.program, Mode::kLookUpLocally);
  if (outcome.program.entry) return;
  if (finder.avoid_packs_where_unlinkable(compilers) && !finder.find_all(mode == Mode::kCompile)) return;
  find(outcome.program, mode, outcome.link_inputs());
}

void Engine::find_parts(const std::vector<Answer*>& parts, Mode mode) {
  std::vector<Answer*> missing;
  for (Answer* part : parts) {
    find(*part, mode == Mode::kCompile ? Mode::kLookUp : mode);
    if (part->entry || mode != Mode::kCompile) continue;
    if (!config.no_compile) part->request.generate(log);  // a generator runs on its caller's thread
    missing.push_back(part);
  }
  if (!missing.empty()) note_miss();
  const bool is_prefetch = !missing.empty() && missing[0]->request.options.is_prefetch;
  run_in_parallel(missing.size(), is_prefetch ? 1 : config.jobs, [&](std::size_t i) { find(*missing[i], mode); });
}

void Engine::find(Answer& answer, Mode mode, const std::vector<Answer>& link_inputs) {
  Request& request = answer.request;
  if (mode == Mode::kExplain) return tiers_.peek(answer);
  if (mode == Mode::kLookUp) return tiers_.find_anywhere(answer);
  if (mode == Mode::kLookUpLocally) return tiers_.find_on_this_machine(answer);

  CompilerPtr compiler;
  const auto find_compiler = [&] {
    note_miss();
    compiler = compilers.find_current(vendor_of(request.query.target.name()));
    use_compiler(compiler, request.query);
  };
  const auto make = [&] { return compile(answer, *compiler, link_inputs); };
  get_or_make(answer, {.may_make = !config.no_compile,
                       .longest_wait = config.timeout + FileLease::kLongestSilence,
                       .before_waiting = std::ref(find_compiler),
                       .make = std::ref(make)});
  if (answer.entry) return;
  counters.count_miss();
  answer.miss_reasons = explain_miss(request).reasons;
  throw Error(
      ErrorCode::kNotCached,
      cat(request.describe(), " is not cached, and HIPJIT_NO_COMPILE is set: ", join(answer.miss_reasons, "; ")));
}

void Engine::get_or_make(Answer& answer, const Maker& maker) {
  if (!maker.may_make) return tiers_.find_anywhere(answer);
  // A thread that has waited for another one goes round, and finds the entry in a tier.
  while (!answer.entry) {
    tiers_.find_on_this_machine(answer);
    if (answer.entry) return;
    maker.before_waiting();
    make_once(answer, maker);
  }
}

void Engine::make_once(Answer& answer, const Maker& maker) {
  const Query& query = answer.request.query;
  // One thread of this process goes on.
  flights_.run(query.thread_key(), [&] {
    // One process of this machine goes on, unless the one before it has stored the entry.
    FileLease file_lease(folder.flights());
    file_lease.acquire(query.lease_key(), maker.longest_wait);
    tiers_.find_on_this_machine(answer);
    if (answer.entry) return file_lease.finish();

    // One machine goes on, unless the server has the entry or gets it meanwhile.
    RemoteLease remote_lease(tiers_.remote.get());
    answer.entry = remote_lease.acquire(query, query.lease_key(), maker.longest_wait);
    answer.origin = answer.entry ? Origin::kRemote : Origin::kCompiled;
    if (!answer.entry) {
      answer.entry = maker.make();
      if (!answer.entry->is_cacheable) return;
    }
    if (tiers_.keep(answer)) file_lease.finish();
    // Only now, so that a later process finds the entry if it has to make up for the upload.
    if (answer.origin == Origin::kCompiled) remote_lease.share(answer.entry);
  });
}

EntryPtr Engine::compile(Answer& answer, const CompilerInstallation& compiler, const std::vector<Answer>& link_inputs) {
  if (answer.request.options.is_prefetch) return compile_ahead(runner, answer, compiler, link_inputs);
  counters.count_miss();
  if (reporter_.is_on()) {
    answer.miss_reasons = explain_miss(answer.request).reasons;
    log.write(LogLevel::kInfo, cat("miss: ", answer.request.describe(), ": ", join(answer.miss_reasons, "; ")));
  }
  return runner.compile(answer, compiler, link_inputs);
}

// Counts the hits, checks the kernels, and makes the binary.
Binary Engine::accept(const Outcome& outcome) {
  const auto take = [&](const Answer& answer) {
    if (answer.origin != Origin::kCompiled) {
      counters.count_hit(answer.origin, *answer.entry);
      tiers_.note_hit(answer);
    }
    return answer.request.query.roots.fill_log(answer.entry->log);
  };
  std::string compiler_log;
  for (const Answer& probe : outcome.name_probes) take(probe);
  for (const std::vector<Answer>* list : {&outcome.parts, &outcome.lockstep_parts}) {
    for (const Answer& part : *list) {
      if (const std::string own = part.entry ? take(part) : ""; !contains(compiler_log, own)) compiler_log += own;
    }
  }
  const Answer& program = outcome.program;
  compiler_log += take(program);
  if (!program.request.source->is_hiprtc_compatible) check_kernels(program, outcome.kernels);
  return make_binary(program.entry, program.origin, std::move(compiler_log), outcome.provenance());
}

Explanation Engine::explain(const Outcome& outcome) {
  if (const EntryPtr& entry = outcome.program.entry) return {.hit = true, .key = entry->key.hex()};
  Explanation of_parts;
  for (const Answer& part : outcome.link_inputs()) {
    if (!is_missing(part)) continue;
    const Explanation own = explain_miss(part.request);
    if (of_parts.key.empty()) of_parts.key = own.key;
    for (const std::string& reason : own.reasons) {
      of_parts.reasons.push_back(cat(part.request.source->display_name(), ": ", reason));
    }
  }
  return of_parts.reasons.empty() ? explain_miss(outcome.program.request) : of_parts;
}

Explanation Engine::explain_miss(Request request) {
  return nearest_entry(std::move(request), tiers_, compilers, digests);
}

bool Engine::add_choice(const EntryPtr& choice) {
  const auto replaces_it = [&](const Entry& other) { return is_choice(other) && is_replaced_by(*choice, other); };
  bool is_replaced = false;
  tiers_.disk.cache.visit(name_indexes_of(*choice).front(),
                          [&](const Entry& other) { is_replaced |= replaces_it(other); });
  if (tiers_.remote) {
    for (const EntryPtr& other : tiers_.remote->listed_with(*choice)) is_replaced |= replaces_it(*other);
  }
  if (!is_replaced) tiers_.keep(choice);
  return !is_replaced;
}

void Engine::visit_index(const Digest& index, const std::function<void(const Entry&)>& see) {
  for (Tier* tier : tiers_.on_this_machine) tier->visit(index, see);
}

void Engine::replace(const EntryPtr& entry, const Query& query) {
  tiers_.remove_other_answers(*entry, query);
  tiers_.keep(entry);
  if (tiers_.remote) tiers_.remote->put(entry, {});
}

void Engine::upload(const EntryPtr& entry) {
  if (tiers_.remote) tiers_.remote->put(entry, {});
  finish_uploads();
}

std::set<Digest> Engine::finish_uploads() {
  if (!tiers_.remote) return {};
  tiers_.remote->uploads.flush();
  return tiers_.remote->uploads.unsent();
}

}  // namespace hipjit
