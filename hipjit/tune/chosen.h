#pragma once

#include "hipjit/tune.h"

namespace hipjit {

struct Chosen {
  Choice choice;
  // It was made on data that no candidate changed, and a later request may replace it. A caller that keeps choices by
  // itself must ask again.
  bool is_provisional = false;
};

}  // namespace hipjit
