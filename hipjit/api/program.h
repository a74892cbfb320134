#pragma once

#include "hipjit/program.h"

namespace hipjit {

// Whether Program::tune may yet replace its choice for this id, which it made on data that no candidate changed. A
// caller that keeps choices by itself must go on asking until this is false.
bool is_choice_provisional(const Program& program, std::string_view id);

}  // namespace hipjit
