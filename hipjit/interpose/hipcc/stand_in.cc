#include "hipjit/interpose/hipcc/stand_in.h"

#include "hipjit/base/library.h"
#include "hipjit/base/parallel.h"
#include "hipjit/interpose/hipcc/bundle.h"
#include "hipjit/interpose/hipcc/debug_name.h"
#include "hipjit/interpose/hipcc/hipcc_facts.h"

namespace hipjit::interpose {

std::string hiprtc_beside(const std::string& hipcc) {
  return library_in(folder_of(folder_of(real_path(hipcc))) + "/lib", "libhiprtc.so");
}

HipccResult stand_in_for_hipcc(Engine& engine, const HipccCall& call, const GencoCommand& command) {
  // A pipe could not be read again by the real hipcc.
  if (!is_regular_file(join_path(call.folder, command.source))) decline(command.source + " is no plain file");
  const Config& config = engine.config;
  if (!engine.folder && config.packs.empty() && config.remote.empty() && config.record.empty())
    decline("there is no cache");
  const HipccFacts facts = facts_of_hipcc(engine, call, command);
  if (!facts.problem.empty()) decline(cat(call.program, ": ", facts.problem));

  const std::string placeholder = placeholder_for(command.source, command.options);
  Strings options = facts.options;
  options.insert(options.end(), command.options.begin(), command.options.end());
  options.push_back(cat(kHipccOption, placeholder.empty() ? "" : "=", placeholder));
  std::vector<std::optional<Answer>> answers(command.targets.size());
  run_in_parallel(answers.size(), config.jobs, [&](std::size_t i) {
    answers[i] = compile_as_hipcc(engine, call, command.source, options, command.targets[i]);
  });

  HipccResult result{.output = command.output, .bytes = {}, .log = {}};
  std::vector<BundleEntry> entries{{.id = facts.host_id, .code = {}}};
  for (const std::optional<Answer>& each : answers) {
    const Answer& answer = each.value();
    const Query& query = answer.request.query;
    if (answer.entry->target != query.target.name()) decline(cat("a pack has its code for ", answer.entry->target));
    // It may read the clock, where hipcc follows TZ, SOURCE_DATE_EPOCH and the times of files.
    if (!answer.entry->is_cacheable) decline("it cannot be cached");
    // LLVM keeps what this directive prints in a buffer of its own until the process ends.
    for (const std::string_view directive : {".print ", ".print\t", ".print\\", ".print\""}) {
      if (contains(answer.source_text(), directive)) decline("it may have the assembler's .print");
    }
    entries.push_back({.id = facts.device_id + query.target.name(), .code = answer.entry->code});
    replace_placeholder(placeholder, command.source, entries.back().code);
    result.log += query.roots.fill_log(answer.entry->log);
    result.was_compiled |= answer.origin == Origin::kCompiled;
  }
  result.bytes = command.is_bundled ? write_bundle(entries) : std::move(entries.back().code);
  return result;
}

}  // namespace hipjit::interpose
