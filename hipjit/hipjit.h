// hipjit compiles HIP kernels at run time, and pays for each compile once. This is the header to include.
// A handle that was moved from may only be assigned to or destroyed.
#pragma once

#include "hipjit/binary.h"
#include "hipjit/buffer.h"
#include "hipjit/catalog.h"
#include "hipjit/config.h"
#include "hipjit/counters.h"
#include "hipjit/device.h"
#include "hipjit/error.h"
#include "hipjit/event.h"
#include "hipjit/graph.h"
#include "hipjit/instance.h"
#include "hipjit/jit.h"
#include "hipjit/kernel.h"
#include "hipjit/launch_config.h"
#include "hipjit/module.h"
#include "hipjit/program.h"
#include "hipjit/scalar.h"
#include "hipjit/source.h"
#include "hipjit/stream.h"
#include "hipjit/target.h"
#include "hipjit/warm.h"
