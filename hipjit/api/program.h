#pragma once

#include "hipjit/program.h"
#include "hipjit/tune/chosen.h"

namespace hipjit {

// Program::tune, which also tells whether the choice is final.
Chosen tune_program(const Program& program, const Device& device, std::string_view id,
                    const std::vector<TuneAxis>& space, const std::function<Trial(const Choice&)>& prepare,
                    const TuneOptions& options);

}  // namespace hipjit
