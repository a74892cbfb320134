#pragma once

#include "hipjit/driver/device.h"

namespace hipjit::driver {

// Wraps the calls that this device's release of HIP gets wrong, as its source shows.
void work_around_quirks(Device& device);

}  // namespace hipjit::driver
