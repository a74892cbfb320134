// The smallest C++ program; with WITH_HIPJIT, one that can also compile and launch.
#include <iostream>

#ifdef WITH_HIPJIT
#include "hipjit/hipjit.h"
#endif

int main(int argc, char** argv) try {
  if (argc > 1) std::cout << argv[1];
#ifdef WITH_HIPJIT
  if (argc > 1) hipjit::Jit().program(hipjit::Source::file(argv[1])).kernel(hipjit::Device::open(), "k").launch({});
#endif
} catch (const std::exception&) {
  return 1;
}
