# shellcheck shell=bash
# Finds or installs what tools/dev needs, and says what it installs.

readonly BAZEL_VERSION=7.7.1 ROCM_VERSION=6.3.3 BUILDIFIER_VERSION=8.5.1 MINIO_VERSION=2025.01.20.14.49.07
readonly CHOSEN_HIPRTC=${HIPJIT_HIPRTC:-}
readonly TOOLS=${HIPJIT_DEV_DIR:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/hipjit-dev}

# Debian's package, and a header or program that shows it is there.
readonly BUILD_NEEDS=(
  g++:g++ binutils:strip liblmdb-dev:lmdb.h libxxhash-dev:xxhash.h libcli11-dev:CLI/CLI.hpp
  libboost-serialization-dev:libboost_serialization.a libboost-context-dev:libboost_context.so
  nlohmann-json3-dev:nlohmann/json.hpp libhiredis-dev:hiredis/hiredis.h libzstd-dev:zstd.h
  libcurl4-openssl-dev:curl/curl.h
)
readonly MODEL_NEEDS=(libhsa-runtime-dev:hsa/hsa.h libdrm-dev:libdrm/amdgpu.h)
# shellcheck disable=SC2034 # for tools/dev
readonly TEST_NEEDS=(
  libgmock-dev:gmock/gmock.h libamdhip64-dev:hip/hip_runtime_api.h libsqlite3-dev:sqlite3.h libssl-dev:openssl/evp.h
  ca-certificates:/etc/ssl/certs/ca-certificates.crt redis-server:redis-server nginx:/usr/sbin/nginx openssl:openssl bindfs:bindfs "${MODEL_NEEDS[@]}"
)
# shellcheck disable=SC2034 # for tools/dev
readonly ROUTE_NEEDS=(
  pkg-config:pkg-config cmake:cmake ninja-build:ninja make:make python3:python3 git:git mlir-19-tools:mlir-opt-19 lld-19:ld.lld-19
  llvm-19:llc-19 ccache:ccache
)
readonly PYTHON_NEEDS=(python3:python3 python3-venv:/usr/share/doc/python3-venv python3-dev:/usr/bin/python3-config patchelf:patchelf)
readonly PYTHON_PACKAGES=(ruff==0.17.8 mypy==2.5.0 nanobind==3.1.0 numpy)

say() { printf 'dev: %s\n' "$*" >&2; }
die() {
  say "$*"
  exit 1
}
have() { command -v "$1" >/dev/null; }

is_there() {
  case $1 in
    /*) [[ -e $1 ]] ;;
    *.h | *.hpp) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | g++ -E -x c++ - >/dev/null 2>&1 ;;
    *.a | *.so) [[ $(g++ -print-file-name="$1" 2>/dev/null) == /* ]] ;;
    *) have "$1" ;;
  esac
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Runs an installer once no other tools/dev is running one, since apt fails if it is in use.
in_turn() (
  mkdir -p "$TOOLS"
  exec 9>"$TOOLS/install.lock"
  flock 9
  "$@" 9>&-
)

need() {
  local each missing=()
  for each in "$@"; do is_there "${each#*:}" || missing+=("$each"); done
  ((${#missing[@]})) || return 0
  if ! have apt-get; then
    say "this is not Debian or Ubuntu, so install these yourself:"
    for each in "${missing[@]}"; do say "  ${each#*:} (Debian's ${each%%:*})"; done
    exit 1
  fi
  ((EUID == 0)) || have sudo || die "as root, run: apt-get install ${missing[*]%%:*}"
  say "installing with apt: ${missing[*]%%:*}"
  in_turn as_root apt-get update -qq >&2
  in_turn as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]%%:*}" >/dev/null
}

# Installs packages into $TOOLS/FOLDER. An install that was cut short is done again. Usage: FOLDER PACKAGE=VERSION...
from_conda() {
  [[ -e $TOOLS/$1/.complete ]] && return 0
  say "installing ${*:2} from conda-forge into $TOOLS/$1"
  rm -rf "${TOOLS:?}/$1"
  if have apt-get; then need ca-certificates:/etc/ssl/certs/ca-certificates.crt; fi
  # Not --quiet, which also hides its errors.
  local output
  output=$(in_turn micromamba create --yes --prefix "$TOOLS/$1" --override-channels --channel conda-forge "${@:2}" 2>&1) ||
    die "micromamba could not install ${*:2}:"$'\n'"$(tail -n 20 <<<"$output")"
  touch "$TOOLS/$1/.complete"
}

bazel_major() { (cd / && timeout 60 "$1" --version 2>/dev/null) | sed -n 's/^bazel \([0-9]*\).*/\1/p'; }

# Sets BAZEL, BAZEL_MAJOR and BAZEL_FLAGS. Bazel 4 to 7 build this workspace; 7 is preferred.
find_bazel() {
  local major
  BAZEL=("${HIPJIT_BAZEL:-bazel}")
  major=$(bazel_major "${BAZEL[0]}") || true
  if [[ -z ${HIPJIT_BAZEL:-} && $major != 7 ]] && have micromamba; then
    local prefix=$TOOLS/bazel-$BAZEL_VERSION
    from_conda "bazel-$BAZEL_VERSION" "bazel=$BAZEL_VERSION"
    # Not its wrapper script, which splits arguments at spaces.
    local bases=("$prefix"/share/bazel/install/*/)
    BAZEL=("$prefix/bin/bazel-real" "--server_javabase=$prefix/lib/jvm" "--install_base=${bases[0]%/}")
    major=7
  elif [[ -z ${HIPJIT_BAZEL:-} && $major != [4-7] ]]; then
    # Debian 12 calls it bazel-4, and later releases bazel.
    have bazel-4 || need bazel-bootstrap:/usr/share/doc/bazel-bootstrap
    BAZEL=("$(command -v bazel-4 || echo /usr/bin/bazel)")
    major=$(bazel_major "${BAZEL[0]}") || true
  fi
  BAZEL_MAJOR=${major:-4} # Debian's does not know its version
  BAZEL+=(--max_idle_secs=900)
  BAZEL_FLAGS=("--disk_cache=$TOOLS/build-cache" --show_progress_rate_limit=10)
  if ((BAZEL_MAJOR >= 6)); then BAZEL_FLAGS+=(--noenable_bzlmod); fi
  # Debian's build of the Linux sandbox prints a debug log for every action.
  if [[ -e /usr/share/bazel/linux-sandbox && $(command -v "${BAZEL[0]}") == /usr/bin/* ]] || ((BAZEL_MAJOR == 4)); then
    BAZEL_FLAGS+=(--spawn_strategy=local)
  fi
}

is_rocm7() { [[ $(realpath "$1") =~ \.so\.([7-9]|[1-9][0-9])(\.|$) ]]; }

is_rocm5() { [[ $(realpath "$1") =~ \.so\.5(\.|$) ]]; }
has_gpu() { [[ -e /dev/kfd || -e /dev/nvidiactl ]]; }

# Prints the hipRTC that the user chose or that came with the machine. An older Debian's is only a last resort.
own_hiprtc() {
  local installed=${ROCM_PATH:-/opt/rocm}/lib/libhiprtc.so system
  system=$(system_hiprtc)
  if [[ -n $CHOSEN_HIPRTC ]]; then
    echo "$CHOSEN_HIPRTC"
  elif [[ -e $installed ]]; then
    echo "$installed"
  elif [[ -n $system ]] && is_rocm7 "$system"; then
    echo "$system"
  fi
}
has_own_rocm() { [[ -n $(own_hiprtc) ]]; }

# Exports HIPJIT_HIPRTC: a hipRTC that runs on this machine as it is.
find_rocm() {
  if has_own_rocm; then
    HIPJIT_HIPRTC=$(own_hiprtc)
  elif have micromamba; then
    from_conda "rocm-$ROCM_VERSION" "hip-runtime-amd=$ROCM_VERSION"
    HIPJIT_HIPRTC=$TOOLS/rocm-$ROCM_VERSION/lib/libhiprtc.so
  else
    need libamdhip64-dev:libamdhip64.so
    HIPJIT_HIPRTC=$(system_hiprtc)
  fi
  export HIPJIT_HIPRTC
}

system_hiprtc() {
  local name
  for name in libhiprtc.so libamdhip64.so; do
    if is_there $name; then
      realpath "$(g++ -print-file-name=$name)"
      return
    fi
  done
}

# Prints its path, or nothing where it cannot be had: Debian has no package.
find_buildifier() {
  if have buildifier; then
    command -v buildifier
  elif have micromamba; then
    from_conda "buildifier-$BUILDIFIER_VERSION" "buildifier=$BUILDIFIER_VERSION"
    echo "$TOOLS/buildifier-$BUILDIFIER_VERSION/bin/buildifier"
  fi
}

# Sets PYTHON_TOOLS to the folder of ruff, mypy and a Python that has what they and clang-tidy must read.
find_python_tools() {
  local environment=$TOOLS/python-tools
  PYTHON_TOOLS=$environment/bin
  need "${PYTHON_NEEDS[@]}"
  [[ $(cat "$environment/.packages" 2>/dev/null) != "${PYTHON_PACKAGES[*]}" ]] || return 0
  say "installing ${PYTHON_PACKAGES[*]} from PyPI into $environment"
  python3 -m venv --clear "$environment"
  "$PYTHON_TOOLS/pip" install --quiet "${PYTHON_PACKAGES[@]}" >&2
  echo "${PYTHON_PACKAGES[*]}" >"$environment/.packages"
}

# Exports HIPJIT_TEST_MINIO, the S3 server of the tests. It is empty where that cannot be had: Debian has no package.
find_minio() {
  HIPJIT_TEST_MINIO=${HIPJIT_TEST_MINIO:-$(command -v minio || true)}
  if [[ -z $HIPJIT_TEST_MINIO ]] && have micromamba; then
    from_conda "minio-$MINIO_VERSION" "minio-server=$MINIO_VERSION"
    HIPJIT_TEST_MINIO=$TOOLS/minio-$MINIO_VERSION/bin/minio
  fi
  export HIPJIT_TEST_MINIO
}

set_up() {
  need "${BUILD_NEEDS[@]}" "$@"
  find_bazel
}
