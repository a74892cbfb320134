#!/usr/bin/env bash
# examples/filter, as its README has it: built, recorded, packed and shipped. Usage: filter_test.sh PREFIX
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
export HIPJIT_DEVICE=host
cp "$SOURCE"/examples/filter/* .
cmake -S . -B build "-DCMAKE_PREFIX_PATH=$1" '-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wconversion -Werror'
cmake --build build

printf 'P5\n# a comment\n3 2\n255\n\x0a\x0a\x0a\x0a\x32\x0a' >in.pgm
sharpen() {
  build/filter in.pgm out.pgm 0 -1 0 -1 5 -1 0 -1 0
  expect '10 0 10 0 170 0' "$(tail -c 6 out.pgm | od -An -tu1 | xargs)"
  rm out.pgm
}
HIPJIT_RECORD=record sharpen
"$1/bin/hipjit" warm record/manifest.json --target gfx90a --target host --pack filters.pack

export HIPJIT_CACHE_DIR=off HIPJIT_PACKS=filters.pack HIPJIT_NO_COMPILE=1 HIPJIT_CXX=/none
sharpen
expect_in 'is not cached' "$(build/filter in.pgm out.pgm 2 2>&1 || true)"
expect_in 'x is no weight' "$(build/filter in.pgm out.pgm x 2>&1 || true)"
