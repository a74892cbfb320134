# shellcheck shell=bash
# The formatters and linters. From version 22 on, clang-tidy skips the system's headers, and so takes a third of the time.

CLANG_FLAGS=(-std=c++20 -I. -D__HIP_PLATFORM_AMD__ -Itests/gpu_model/include -fno-caret-diagnostics -Wthread-safety -Wcomma)

# Writes a file for each folder, which includes its sources. Each example is a program of its own. Usage: FOLDER
write_units() {
  local file unit
  mkdir "$1"
  files -name '*.cc' | cut -c3- | while read -r file; do
    if [[ $file == examples/* ]]; then unit=$file; else unit=${file%/*}; fi
    echo "#include \"$file\"  // NOLINT(bugprone-suspicious-include)" >>"$1/${unit//\//_}.cc"
  done
}

# Each file must compile alone, and one check sees only the file that it is given. Usage: HEADER... <FILES
tidy_each_alone() {
  printf '#include <%s>\n' algorithm chrono filesystem functional future map memory ranges string "$@" >"$SCRATCH/common.h"
  clang++-22 "${CLANG_FLAGS[@]}" -fpch-instantiate-templates -x c++-header "$SCRATCH/common.h" -o "$SCRATCH/common.pch"
  xargs -P "$(nproc)" -I '{}' clang-tidy-22 --quiet '--checks=-*,misc-unused-using-decls' '{}' -- "${CLANG_FLAGS[@]}" \
    -include-pch "$SCRATCH/common.pch"
}

# Most of a small file's time goes to the headers, so the checks run on whole folders.
tidy_cpp() {
  make_scratch
  mapfile -t -O ${#CLANG_FLAGS[@]} CLANG_FLAGS < <("$PYTHON_TOOLS/python" -c 'import nanobind, sysconfig
for folder in nanobind.include_dir(), sysconfig.get_path("include"): print("-isystem" + folder)')
  write_units "$SCRATCH/units"
  find "$SCRATCH/units" -type f -print0 |
    xargs -0 -P "$(nproc)" -I '{}' clang-tidy-22 --quiet --config-file=.clang-tidy '{}' -- "${CLANG_FLAGS[@]}"
  files -name '*.cc' -not -name '*_test.cc' | tidy_each_alone
  files -name '*_test.cc' | tidy_each_alone gmock/gmock.h gtest/gtest.h
}

lint() {
  need "${BUILD_NEEDS[@]}" "${TEST_NEEDS[@]}" clang-format-19:clang-format-19 clang-tidy-22:clang-tidy-22 \
    clang-22:clang++-22 shellcheck:shellcheck
  local buildifier sources starlark scripts
  find_python_tools
  buildifier=$(find_buildifier)
  mapfile -t sources < <(files -name '*.cc' -o -name '*.c' -o -name '*.h' -o -path '*/headers/*')
  mapfile -t starlark < <(files -name '*.bzl' -o -name '*.bazel' -o -name WORKSPACE)
  mapfile -t scripts < <(files -name '*.sh' -o -path ./tools/dev -o -path ./tools/in_root -o -path ./tools/in_layout -o -path ./.ci/run -o -path ./tests/gpu_model/run)
  if [[ ${1:-} == --fix ]]; then
    clang-format-19 -i "${sources[@]}"
    "$PYTHON_TOOLS/ruff" check --no-cache --quiet --fix-only
    "$PYTHON_TOOLS/ruff" format --no-cache --quiet
    [[ -z $buildifier ]] || "$buildifier" "${starlark[@]}"
    return
  fi
  clang-format-19 --dry-run --Werror "${sources[@]}"
  shellcheck --external-sources "${scripts[@]}"
  python3 tools/check_includes.py
  "$PYTHON_TOOLS/ruff" check --no-cache --quiet
  "$PYTHON_TOOLS/ruff" format --no-cache --quiet --check
  files -name '*.py' -o -name '*.pyi' | grep -v '^\./tests/' |
    xargs "$PYTHON_TOOLS/mypy" --cache-dir=/dev/null --no-error-summary
  # rocFFT's header is in the ROCm 7 root alone.
  files -name '*.c' -not -name fft.c | xargs -I '{}' clang-tidy-22 --quiet '{}' -- -std=c99 -I. -D__HIP_PLATFORM_AMD__
  if [[ -n $buildifier ]]; then
    "$buildifier" -mode=check -lint=warn "${starlark[@]}"
  else
    say "SKIPPED buildifier: it is not installed, and there is no micromamba to get it"
  fi
  tidy_cpp
  say "lint is clean"
}
