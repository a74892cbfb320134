// Looks for a stored choice, and otherwise searches and stores one.
#pragma once

#include "hipjit/tune/chosen.h"
#include "hipjit/tune/own_choices.h"
#include "hipjit/tune/search.h"

namespace hipjit {

// `of_jit` gets the choices that are made under HIPJIT_TUNE=again. `of_program` gets those that cannot be stored,
// or whose code was loaded before a header changed.
Chosen choose(Engine& engine, const ProgramDefinition& program, const TuneJob& job, OwnChoices& of_jit,
              OwnChoices& of_program);

}  // namespace hipjit
