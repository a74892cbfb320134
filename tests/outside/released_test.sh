#!/usr/bin/env bash
# This version and a released one share a cache, packs and a server. Usage: released_test.sh RELEASED_COMMAND
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
old=$1 new=$SOURCE/bazel-bin/tools/command/hipjit later=$SOURCE/bazel-bin/tests/support/later_release
socket=$(mktemp -u /tmp/hipjit-redis.XXXXXX)
redis-server --port 0 --unixsocket "$socket" --save '' >redis.log &
trap 'kill %1; rm -f "$socket"' EXIT
for _ in {1..100}; do [[ -e $socket ]] || sleep 0.1; done
export HIPJIT_REMOTE=unix://$socket
for name in first second; do echo "__global__ void $name(int* p) { *p = 1; }" >$name.hip; done

# compiled FIELD COMMAND SOURCE. A warning would be a failure.
compiled() {
  "$2" compile "$3" --target gfx90a 2>warnings | awk -v field="$1" '$1 == field {print $2}'
  [[ ! -s warnings ]] || echo "warned: $(<warnings)"
}
both_give() { for command in "$old" "$new"; do expect "$1" "$(compiled origin "$command" first.hip)"; done; }
is_1_0() { ! "$old" --version &>/dev/null; } # it has no such flag
entries() { "$1" list | grep -c '\.hip'; }

# They call the compiler in different ways, so each has its own entry, and each can read the other's.
both_give compiled
both_give disk
expect '2 2' "$(entries "$old") $(entries "$new")"
HIPJIT_CACHE_DIR=$PWD/another_machine both_give remote

# A pack pins its compiler, so the release's serves both. 1.0 skips a compressed one, and says why.
echo '{"targets": ["gfx90a"], "programs": [{"source": "first.hip"}]}' >manifest.json
"$old" warm manifest.json --pack kernels.pack >/dev/null
HIPJIT_PACKS=$PWD/kernels.pack HIPJIT_CACHE_DIR=off HIPJIT_NO_COMPILE=1 both_give pack
"$new" pack compressed.pack --from kernels.pack >/dev/null
expect pack "$(HIPJIT_PACKS=$PWD/compressed.pack compiled origin "$new" first.hip)"
if is_1_0; then outcome='newer hipjit'; else outcome=pack; fi
expect_in "$outcome" "$(HIPJIT_PACKS=$PWD/compressed.pack compiled origin "$old" first.hip)"

# So does a generated kernel's. A pack of it is the same over a cache in which the release has stored that kernel.
echo '{"targets": ["gfx90a"], "programs": [{"source": "second.hip", "id": "an/id"}]}' >generated.json
for command in "$old" "$new"; do
  HIPJIT_CACHE_DIR=$PWD/generated "$command" warm generated.json --pack generated.pack >/dev/null
  HIPJIT_PACKS=$PWD/generated.pack HIPJIT_CACHE_DIR=off HIPJIT_NO_COMPILE=1 "$new" warm generated.json
done
HIPJIT_REMOTE='' HIPJIT_CACHE_DIR=off "$new" warm generated.json --pack uncached.pack >/dev/null
cmp generated.pack uncached.pack

# The release passes over what it does not know, and destroys none of it, even in a repair.
key=$(compiled key "$new" first.hip)
"$later" "$key"
# 1.0 has no optional fields, so it passes over the whole entry.
expect "$(is_1_0 && echo 1 || echo 2)" "$(entries "$old")"
expect compiled "$(compiled origin "$old" second.hip)"
"$old" verify
"$old" verify --repair
"$later" "$key" --check
both_give disk
