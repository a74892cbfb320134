#include "hipjit/engine/request/program.h"

#include <unistd.h>

#include <set>

#include "hipjit/base/file.h"

namespace hipjit {
namespace {

void add_content(const ProgramDefinition& program, Log& log, Hasher& hasher) {
  const detail::SourceState& source = *program.source;
  const TextPtr text = source.own_text ? source.generate_once(log) : program.text;
  hasher.add(text ? text->digest : Digest{})
      .add(source.tag)
      .add(program.options.words)
      .add(source.headers.all().size());
  for (const auto& [name, header] : source.headers.all()) hasher.add(name).add(header->digest);
}

}  // namespace

ProgramDefinition::ProgramDefinition(SourcePtr from, const Strings& given_options, std::string directory,
                                     const char* const* environment)
    : source(std::move(from)),
      working_directory(std::move(directory)),
      text(source->text),
      options(Options::parse(given_options)),
      variables(FlagVariables::capture(environment != nullptr ? environment : environ)) {
  const bool may_have_paths = source->is_file() || !options.folders.empty() || !variables.empty() ||
                              !std::ranges::all_of(options.words, is_plain_option);
  if (working_directory.empty() && may_have_paths) working_directory = hipjit::working_directory();
  if (source->is_file()) {
    std::string bytes = read_file(join_path(working_directory, source->name), kLargestSource);
    text = source->is_bitcode ? make_raw_text(std::move(bytes)) : make_source_text(std::move(bytes), source->name);
  }
}

ProgramDefinition::ProgramDefinition(const std::vector<ProgramPtr>& given_parts, Log& log)
    : working_directory(given_parts.at(0)->working_directory), variables(given_parts[0]->variables) {
  constexpr std::size_t kMostParts = 1024;
  std::set<Digest> seen;
  Strings names;
  for (const auto& given : given_parts) {
    for (const auto& part : given->parts.empty() ? std::vector{given} : given->parts) {
      if (!seen.insert(part->identity(log)).second) continue;
      check_limit("the number of parts in a linked program", seen.size(), kMostParts);
      parts.push_back(part);
      names.push_back(part->source->listed_name());
    }
  }
  text = make_raw_text(join(names, "\n") + "\n");
  source = std::make_shared<const detail::SourceState>(
      detail::SourceState{.name = join(names, " + "), .text = text, .is_link = true});
}

[[gnu::flatten]] Digest ProgramDefinition::identity(Log& log) const {
  Hasher hasher;
  add_content(*this, log, hasher);
  hasher.add(source->id).add(source->name).add(source->is_hiprtc_compatible ? 1U : 0U);
  hasher.add(options.folders).add(options.targets).add(variables.all());
  for (const auto& part : parts) hasher.add(part->identity(log));
  return hasher.add(working_directory).finish();
}

Digest ProgramDefinition::content_digest(Log& log) const {
  Hasher hasher;
  add_content(*this, log, hasher);
  for (const auto& part : parts) hasher.add(part->content_digest(log));
  return hasher.finish();
}

}  // namespace hipjit
