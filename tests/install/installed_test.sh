#!/usr/bin/env bash
# Builds and runs the README's example against an installed prefix. Usage: installed_test.sh PREFIX SCRATCH
set -euo pipefail
prefix=$1 scratch=$2
mkdir -p "$scratch"
cp examples/quickstart.cc examples/kernels/saxpy.hip "$scratch"
cd "$scratch"
read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs hipjit)
g++ -std=c++20 -Wall -Wextra -Werror -fno-rtti quickstart.cc "${flags[@]}" "-Wl,-rpath,$prefix/lib" -o quickstart
export HIPJIT_CACHE_DIR=$scratch/cache
[[ $(HIPJIT_DEVICE=host ./quickstart) == 10 ]]
"$prefix/bin/hipjit" compile saxpy.hip --target gfx90a --json | grep -c '"origin": "compiled"' >/dev/null
echo "the installed library and command work"
