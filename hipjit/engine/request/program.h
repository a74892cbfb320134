#pragma once

#include <memory>
#include <string>

#include "hipjit/compile/job/options.h"
#include "hipjit/engine/request/source.h"

namespace hipjit {

struct ProgramDefinition;
using ProgramPtr = std::shared_ptr<const ProgramDefinition>;

// A source with its options, and with all that they take from the process at the moment when the program is made.
struct ProgramDefinition {
  // Relative paths, a file source's included, are taken from `directory`; by default, from the working directory.
  // `environment` is laid out like environ, which is the default.
  ProgramDefinition(SourcePtr from, const Strings& given_options, std::string directory = {},
                    const char* const* environment = nullptr);
  // A linked program. A part that is itself linked gives its parts, and one that comes twice counts once.
  ProgramDefinition(const std::vector<ProgramPtr>& given_parts, Log& log);

  // The same for two programs that would make the same requests. It knows nothing of header files. It runs the
  // generator of a source that keeps its own text.
  [[nodiscard]] Digest identity(Log& log) const;
  // Of the texts and the options, and not of where the files lie, so that it is the same on another machine.
  [[nodiscard]] Digest content_digest(Log& log) const;

  SourcePtr source;
  std::string working_directory;  // empty if nothing in the request is a path
  TextPtr text;                   // null for a generated source
  Options options;
  FlagVariables variables;
  std::vector<ProgramPtr> parts;  // empty unless it is linked
};

}  // namespace hipjit
