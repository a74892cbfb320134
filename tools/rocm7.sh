# shellcheck shell=bash
# ROCm 7 on a machine that has none: a Debian root with the packages of Debian experimental. Bazel builds outside
# it, and the programs run inside. One sanitizer's build is made inside, which tries a current GCC and Boost.

readonly ROCM7_PACKAGES=(libamdhip64-dev hipcc librocprim-dev libhipcub-dev librocrand-dev librocfft-dev)
readonly ROOT_PACKAGES=("${BUILD_NEEDS[@]%%:*}" libgmock-dev bindfs git python3 curl ca-certificates nginx openssl redis-server)
readonly ROOT=$TOOLS/rocm7-root

# Prints the address of the Debian archive that this machine's apt uses.
debian_mirror() {
  # shellcheck disable=SC2016 # apt's own placeholders
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' 2>/dev/null | head -n 1
}

# The functions below say why they fail in WHY_NO_ROCM7.
no_rocm7() {
  WHY_NO_ROCM7=$*
  return 1
}

create_root() {
  local mirror=${HIPJIT_DEV_MIRROR:-} options=() line output
  have apt-get || no_rocm7 "this machine has no apt" || return
  ((EUID == 0)) || sudo -n true 2>/dev/null || no_rocm7 "making a Debian root needs root, or sudo with no password" || return
  need mmdebstrap:mmdebstrap debian-archive-keyring:/usr/share/keyrings/debian-archive-keyring.gpg
  [[ -n $mirror ]] || mirror=$(debian_mirror)
  [[ -n $mirror ]] || { in_turn as_root apt-get update -qq >&2 && mirror=$(debian_mirror); }
  [[ -n $mirror ]] || no_rocm7 "this machine's apt names no Debian mirror; set HIPJIT_DEV_MIRROR to one" || return
  # A snapshot or a proxy needs the settings that this machine's apt has for it.
  while read -r line; do options+=("--aptopt=$line"); done < <(apt-config dump | grep -iE '^Acquire::(Check-|https?::Proxy)')
  say "installing ROCm 7 from Debian experimental into $ROOT"
  as_root rm -rf --one-file-system "$ROOT"
  mkdir -p "$TOOLS"
  output=$(as_root mmdebstrap --variant=apt "${options[@]}" "--include=${ROOT_PACKAGES[*]}" \
    "--customize-hook=chroot \"\$1\" apt-get install -qq -y --no-install-recommends -t experimental ${ROCM7_PACKAGES[*]}" \
    sid "$ROOT" "deb $mirror sid main" "deb $mirror experimental main" 2>&1) ||
    no_rocm7 "mmdebstrap failed: $(grep -m 1 '^E:' <<<"$output" || tail -n 1 <<<"$output")" || return
  as_root install -d -o "$EUID" "$ROOT/opt/host-libraries"
  as_root tee "$ROOT/.packages" <<<"${ROOT_PACKAGES[*]} ${ROCM7_PACKAGES[*]}" >/dev/null
}

# The root has other versions of some libraries that our programs link.
copy_host_libraries() {
  local name path soname
  for name in boost_serialization boost_context hiredis lmdb xxhash sqlite3 crypto; do
    is_there "lib$name.so" || continue
    path=$(g++ "-print-file-name=lib$name.so")
    soname=$(objdump -p "$path" | awk '$1 == "SONAME" {print $2}')
    compgen -G "$ROOT/usr/lib/*/$soname" >/dev/null || cp -uL "$path" "$ROOT/opt/host-libraries/$soname"
  done
}

# Sets IN_ROCM7 to the words that run a command in the root, and ROCM7_HIPRTC to hipRTC's path there.
find_rocm7_root() {
  local output
  output=$(unshare --mount true 2>&1 || unshare --mount --user --map-root-user true 2>&1) ||
    no_rocm7 "this machine allows no mount namespace (${output##*$'\n'})" || return
  [[ $(cat "$ROOT/.packages" 2>/dev/null) == "${ROOT_PACKAGES[*]} ${ROCM7_PACKAGES[*]}" ]] || create_root || return
  ROCM7_HIPRTC=$(cd "$ROOT" && compgen -G 'usr/lib/*/libhiprtc.so.7') ||
    no_rocm7 "Debian experimental has no hipRTC of ROCm 7" || return
  ROCM7_HIPRTC=/$ROCM7_HIPRTC
  need mount:mount
  copy_host_libraries
  IN_ROCM7=("$PWD/tools/in_root" "$ROOT" env "HIPJIT_HIPRTC=$ROCM7_HIPRTC" "HIPJIT_TEST_HIPRTC=$ROCM7_HIPRTC"
    "CUDA_HOME=$(realpath -m "${CUDA_HOME:-/usr/local/cuda}")")
  output=$("${IN_ROCM7[@]}" test -e "$PWD/tools/dev" 2>&1) ||
    no_rocm7 "cannot enter $ROOT: ${output:-it hides this checkout}"
}

# Sets RUN to the words that run a command with the newest ROCm that can be had, unless the machine has its own.
# The root would hide NVIDIA's driver.
choose_rocm() {
  RUN=(env)
  if has_own_rocm || [[ -e /dev/nvidiactl ]]; then
    find_rocm
  elif find_rocm7_root; then
    # shellcheck disable=SC2034 # tools/dev uses it.
    RUN=("${IN_ROCM7[@]}")
  else
    find_rocm
    say "no ROCm 7, since $WHY_NO_ROCM7; using $HIPJIT_HIPRTC"
  fi
}
