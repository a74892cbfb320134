# shellcheck shell=bash
# The suites of `tools/dev test`, and the count of their results.

PASSED=0 FAILED=0 SKIPPED=0 NEED_A_GPU=0
add_counts() { PASSED=$((PASSED + $1)) FAILED=$((FAILED + $2)) SKIPPED=$((SKIPPED + $3)) NEED_A_GPU=$((NEED_A_GPU + $4)); }

# Adds up the cases of JUnit reports, and lists those that were skipped although this machine might have run them.
# tests/support/sandbox.h marks the other skips. A run that failed with no failed case counts as one.
# Usage: STATUS REPORT...
count_results() {
  local passed=0 failed=0 skipped=0 need_a_gpu=0
  if (($# > 1)) && [[ -e $2 ]]; then
    read -r passed failed skipped need_a_gpu < <(awk -v RS='<testcase ' '
      function quoted_after(start, rest) {
        rest = match($0, start) ? substr($0, RSTART + RLENGTH) : ""
        return substr(rest, 1, index(rest, "\"") - 1)
      }
      FNR > 1 {
        if (/<(failure|error)[ >]/) failed++
        else if (!/<skipped[ >\/]/) passed++
        else if (/needs a GPU: /) need_a_gpu++
        else if (!/does not apply: /) {
          skipped++
          reason = quoted_after("<skipped[^>]* message=\"([^&\"]*:[0-9]+&#x0A;)?")
          gsub(/&#x0A;/, " ", reason)
          gsub(/&apos;/, "\047", reason)
          print "dev: SKIPPED " quoted_after("classname=\"") "." quoted_after("(^| )name=\"") ": " reason >"/dev/stderr"
        }
      }
      END { print passed + 0, failed + 0, skipped + 0, need_a_gpu + 0 }' "${@:2}")
  fi
  if (($1 != 0 && failed == 0)); then failed=1; fi
  add_counts "$passed" "$failed" "$skipped" "$need_a_gpu"
}

run_tests() {
  local events=$SCRATCH/events.json status=0 report reports=()
  run_bazel test --keep_going "--build_event_json_file=$events" "--test_env=HIPJIT_TEST_HIPRTC=$HIPJIT_HIPRTC" \
    --test_env=CUDA_HOME --test_env=HIPJIT_TEST_MINIO "$@" || status=$?
  while read -r report; do
    reports+=("$(printf '%b' "${report//%/\\x}")")
  done < <(grep -o 'file://[^"]*/test\.xml' "$events" | sed 's|^file://||' | sort -u)
  count_results $status "${reports[@]}"
}

# Runs a script of tests/outside in an empty folder of its own, after the words in UNDER. Status 77 is a skip.
UNDER=(env)
test_outside() {
  local folder status=0 start=$SECONDS
  folder=$(mktemp -d "$SCRATCH/$1.XXXX")
  (cd "$folder" && HIPJIT_CACHE_DIR=$folder/cache "${UNDER[@]}" "$OLDPWD/tests/outside/$1_test.sh" "${@:2}") >"$folder.log" 2>&1 || status=$?
  case $status in
    0) PASSED=$((PASSED + 1)) && say "passed in $((SECONDS - start)) s: $1 ${2##*/}" ;;
    77) SKIPPED=$((SKIPPED + 1)) && say "SKIPPED $1 ${2##*/}: $(tail -n 1 "$folder.log")" ;;
    *)
      FAILED=$((FAILED + 1))
      # GoogleTest's failures may be far from the end.
      { grep -B 20 '^\[  FAILED  \].* ms)$' "$folder.log" || true; tail -n 40 "$folder.log"; } >&2
      say "FAILED: $1 ${2##*/}"
      ;;
  esac
}

# Else counts the tests that are named as skipped.
has_rocm7_root() {
  find_rocm7_root && return
  SKIPPED=$((SKIPPED + $#))
  say "SKIPPED on ROCm 7, since $WHY_NO_ROCM7: $*"
  return 1
}

# Bazel's sandbox would forbid the root's mounts.
run_tests_under() { run_tests --strategy=TestRunner=local "--run_under=$(printf '%q ' "${UNDER[@]}")" "$@"; }

# The installed library and command, as other people use them.
test_routes() {
  local route
  need "${ROUTE_NEEDS[@]}"
  build //tests/gpu_model
  install_into "$SCRATCH/installed"
  mv "$SCRATCH/installed" "$SCRATCH/moved"
  for route in installed filter fusion tuning mlir run; do test_outside "$route" "$SCRATCH/moved"; done
  if is_rocm7 "$HIPJIT_HIPRTC"; then
    test_outside rocfft "$SCRATCH/moved"
  elif has_rocm7_root rocfft abi; then
    test_outside abi "$ROOT/usr/include"
    UNDER=("${IN_ROCM7[@]}")
    test_outside rocfft "$SCRATCH/moved"
    UNDER=(env)
  fi
}

test_cmake() {
  need "${ROUTE_NEEDS[@]}"
  build //tools/command:hipjit
  test_outside cmake "$SCRATCH"
}

# The wheel, in a clean environment: on the host, and on AMD's runtime. Then the manual, whose tasks need it.
test_python() {
  local environment=$SCRATCH/python
  need "${ROUTE_NEEDS[@]}" "${PYTHON_NEEDS[@]}"
  build //tests/gpu_model
  test_outside wheel "$environment" "$SCRATCH"
  [[ -e $environment/bin/hipjit ]] || return 0
  install_into "$SCRATCH/prefix"
  local UNDER=(env "HIPJIT_TEST_PREFIX=$SCRATCH/prefix")
  if has_gpu || is_rocm5 "$HIPJIT_HIPRTC"; then
    run_pytest "$environment" tests/python tests/docs --ignore=tests/python/frameworks
  else
    run_pytest "$environment" tests/python tests/docs --ignore=tests/python/frameworks -k 'not on_hip'
    UNDER=("$PWD/tests/gpu_model/run")
    if ! is_rocm7 "$HIPJIT_HIPRTC" && has_rocm7_root "the Python package"; then UNDER=("${IN_ROCM7[@]}" "${UNDER[@]}"); fi
    run_pytest "$environment" tests/python --ignore=tests/python/frameworks -k on_hip
  fi
}

run_pytest() {
  local status=0 report=$SCRATCH/pytest.xml
  rm -f "$report"
  PYTHONDONTWRITEBYTECODE=1 "${UNDER[@]}" "$1/bin/python" -m pytest --quiet -p no:cacheprovider "--junit-xml=$report" "${@:2}" ||
    status=$?
  count_results $status "$report"
}

# The tests that compile, once more with ROCm 7.
test_rocm7() {
  (($#)) || set -- //tests:compile_test //tests:engine_test //tests:command_test
  if is_rocm7 "$HIPJIT_HIPRTC"; then
    run_tests "$@"
  elif has_rocm7_root "$@"; then
    local UNDER=("${IN_ROCM7[@]}")
    run_tests_under '--test_filter=-*nvrtc*' "$@"
  fi
}

# The compiler's tests, with ROCm 7 laid out as AMD's packages and its wheels are. The compiler is the same and only its
# files have moved, so the slow tests of what a source means are left out.
test_layouts() {
  local UNDER prefix slow='*.KeepTheMeaningOf*:*.SeeAMacroThat*:*.WhatTheReleasesOwn*:*.AnErrorShowsNoTrace*'
  (($#)) || set -- //tests:compile_test
  has_rocm7_root "AMD's packages" "AMD's wheels" || return 0
  find_layouts
  for prefix in "$OPT_LAYOUT" "$PIP_LAYOUT/_rocm_sdk_core"; do
    UNDER=("${IN_ROCM7[@]}" "$PWD/tools/in_layout" env "HIPJIT_TEST_HIPRTC=$prefix/lib/libhiprtc.so.7"
      "PATH=$prefix/bin:/usr/bin")
    run_tests_under "--test_filter=*/hiprtc*-$LONG_TESTS:$slow" "$@"
  done
}

# A manylinux wheel: on the oldest systems, in an environment that has its own ROCm, and beside other packages.
test_wheel() {
  local wheel
  if [[ $(uname -m) != x86_64 ]] || ! have micromamba; then
    SKIPPED=$((SKIPPED + 1))
    say "SKIPPED the manylinux wheel: it needs x86-64 and micromamba"
    return
  fi
  build //tests/gpu_model
  build_wheels "$SCRATCH/wheels" 3.12
  wheel=$(echo "$SCRATCH"/wheels/*.whl)
  from_conda frameworks python=3.12 pip pytorch-cpu 'jaxlib=*=cpu*' jax pyarrow-core scipy
  test_outside manylinux "$wheel" "$WHEEL_PYTHON" "$WHEEL_TOOLS/x86_64-conda-linux-gnu/sysroot"
  test_outside import_order "$wheel" "$TOOLS/frameworks/bin/python" "$SCRATCH"
  run_pytest "$SCRATCH/from-conda" tests/python/frameworks/test_torch.py tests/docs -k 'test_torch or frameworks_page'
  run_pytest "$SCRATCH/from-pypi" tests/python/frameworks/test_jax.py
  has_rocm7_root "the wheel with pip's ROCm" || return 0
  find_layouts
  "$WHEEL_PYTHON" -m venv "$SCRATCH/with-rocm"
  "$SCRATCH/with-rocm/bin/pip" install --quiet "$wheel" pytest numpy
  local UNDER=("${IN_ROCM7[@]}" "$PWD/tools/in_layout" env "HIPJIT_TEST_LAYOUTS=$LAYOUTS")
  run_pytest "$SCRATCH/with-rocm" tests/layouts
}

# The launcher's tests on AMD's runtime over modelled GPUs: with this machine's ROCm, and with ROCm 7.
test_model() {
  local UNDER=(env "HIPJIT_HIPRTC=$HIPJIT_HIPRTC" "$PWD/tests/gpu_model/run") suite=('--test_filter=*hip' //tests:launch_test)
  build //tests/gpu_model
  if is_rocm5 "$HIPJIT_HIPRTC"; then
    SKIPPED=$((SKIPPED + 1))
    say "SKIPPED on the GPU model with $HIPJIT_HIPRTC: launching needs ROCm 6"
  else
    run_tests_under "${suite[@]}"
  fi
  if ! is_rocm7 "$HIPJIT_HIPRTC" && has_rocm7_root //tests:launch_test; then
    UNDER=("${IN_ROCM7[@]}" "$PWD/tests/gpu_model/run")
    run_tests_under "${suite[@]}"
  fi
}

# The commit of each released format.
readonly RELEASES=(0f1dd8c 9756f3d)

test_released() {
  local commit
  need git:git
  build //tools/command:hipjit //tests/support:later_release
  for commit in "${RELEASES[@]}"; do
    mkdir "$SCRATCH/$commit"
    git archive "$commit" | tar --extract --directory "$SCRATCH/$commit"
    (cd "$SCRATCH/$commit" && build //tools/command:hipjit && cp bazel-bin/tools/command/hipjit hipjit-released &&
      "${BAZEL[@]}" clean --expunge)
    test_outside released "$SCRATCH/$commit/hipjit-released"
  done
}

# Each takes ten seconds or more, so the everyday suite leaves them out.
readonly LONG_TESTS='*Differential.*:*Split.*:*LargeHeaders.NoticeWhat*:*Staleness.NeverComesOf*:*.LeaveWhenIdle*:*.OneWaiterTakesOver*:*.ThatIsLargerThanAnyOne*:Search.SaysWhatItWaitsFor'

test_everyday() { run_tests "--test_filter=-$LONG_TESTS" //tests:everyday; }

# What the everyday suite leaves out on this machine's ROCm, and the tests of Debian's own if that is another.
test_the_rest() {
  local older compiling=(//tests:compile_test //tests:engine_test)
  build //...
  run_tests "--test_filter=$LONG_TESTS" "${compiling[@]}" //tests:reliability_test
  run_tests //tests:remote_test //tests:crowd_test
  older=$(system_hiprtc)
  if is_rocm5 "$older" && ! is_rocm5 "$HIPJIT_HIPRTC"; then
    run_tests "--test_env=HIPJIT_TEST_HIPRTC=$HIPJIT_HIPRTC:$older" '--test_filter=*hiprtc_5_*' "${compiling[@]}" //tests:launch_test
  fi
}

# Usage: ROUTE SANITIZER [REPORTS]
test_bazel_route() {
  REPORTS=${3:-} test_outside bazel "$1" "$2" "$SCRATCH/release.tar.gz" "$TOOLS/build-cache" "$BAZEL_MAJOR" "${BAZEL[@]}"
}

# Each workspace that takes hipjit must compile it anew, and so must each sanitizer. So one build serves for both. That
# for ASan uses the newest compiler and Boost at hand, which are the ROCm 7 root's.
test_sanitizers() {
  local UNDER=(env) report_folder=$SCRATCH/sanitizers
  need git:git
  mkdir "$report_folder"
  archive "$SCRATCH/release.tar.gz" >/dev/null
  test_bazel_route module tsan "$report_folder"
  ((BAZEL_MAJOR >= 7)) || run_tests --config=tsan //tests:reliability_test //tests:remote_test
  # The root hides a Bazel that is installed in /usr.
  if ! is_rocm7 "$HIPJIT_HIPRTC" && [[ ${BAZEL[0]} == "$TOOLS"/* ]] && has_rocm7_root "the build there"; then
    UNDER=("${IN_ROCM7[@]}")
  fi
  test_bazel_route git_repository asan
  test_bazel_route http_archive asan "$report_folder"
  count_results 0 "$report_folder"/*
}

run_suites() {
  local suite start
  for suite; do
    if [[ $suite == rocm7 ]] && is_rocm7 "$HIPJIT_HIPRTC"; then continue; fi
    start=$SECONDS
    "test_$suite"
    say "${suite/_/ } took $((SECONDS - start)) s; $FAILED failed so far"
  done
}

# For a subshell, beside the suites that use Bazel. It leaves its counts in a file, unless it is cut short.
run_suites_from_outside() {
  trap - INT # which a job in the background ignores
  # Everything is built, and Bazel would wait for the other suites.
  # shellcheck disable=SC2317 # the suites call it
  build() { :; }
  PASSED=0 FAILED=0 SKIPPED=0 NEED_A_GPU=0
  run_suites routes python cmake wheel
  echo "$PASSED $FAILED $SKIPPED $NEED_A_GPU" >"$SCRATCH/outside.counts"
}

# The suites from outside often leave a core idle, so they run beside the others. The tests with deadlines come first
# and last, where they are alone.
test_all() {
  local outside passed=0 failed=1 skipped=0 need_a_gpu=0
  run_suites everyday the_rest
  # Both sides use these.
  if find_rocm7_root; then find_layouts; fi
  run_suites_from_outside >"$SCRATCH/outside.log" 2>&1 &
  outside=$!
  run_suites rocm7 layouts model sanitizers
  if wait $outside; then read -r passed failed skipped need_a_gpu <"$SCRATCH/outside.counts"; fi
  cat "$SCRATCH/outside.log"
  add_counts "$passed" "$failed" "$skipped" "$need_a_gpu"
}

test_command() {
  set_up "${TEST_NEEDS[@]}"
  find_rocm
  find_minio
  make_scratch
  case ${1:-} in
    '') test_everyday ;;
    all | model | routes | cmake | python | wheel | sanitizers | released) "test_$1" ;;
    rocm7 | layouts) "test_$1" "${@:2}" ;;
    *) run_tests "$@" ;;
  esac
  ((NEED_A_GPU == 0)) || say "$NEED_A_GPU more tests need a GPU; those for AMD also run in 'tools/dev test model'"
  echo "$PASSED passed, $FAILED failed, $SKIPPED skipped"
  ((FAILED == 0))
}
