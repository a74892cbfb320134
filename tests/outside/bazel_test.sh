#!/usr/bin/env bash
# Another workspace takes hipjit, builds a pack with its rule, and launches from the pack. It builds under a sanitizer, so
# that the same build can then run the tests of the cache and the remote tier, if REPORTS names a folder for their reports.
# Usage: bazel_test.sh git_repository|http_archive|module asan|tsan ARCHIVE DISK_CACHE BAZEL_MAJOR BAZEL...
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
route=$1 archive=$3 major=$5 here=$PWD
flags=("--config=$2" "--disk_cache=$4" --incompatible_strict_action_env "--action_env=HIPJIT_HIPRTC=$HIPJIT_HIPRTC"
  '--per_file_copt=/unity/,-/tests/@-Wall,-Wextra,-Wconversion,-Werror')
bazel=("${@:6}" "--output_base=$here/output" --nohome_rc "--bazelrc=$SOURCE/tools/sanitizers.bazelrc")
if ((major == 4)); then flags+=(--spawn_strategy=local); fi
if [[ $route == module ]] && ((major < 7)); then echo "it needs Bazel 7" && exit 77; fi

mkdir application
trap 'cd "$here/application" && "${bazel[@]}" shutdown' EXIT
tar -xf "$archive"
folder=$(echo hipjit-*)
cp "$folder"/examples/{quickstart.cc,kernels/saxpy.hip} application

# There is no network, so the rule sets that Bazel would download are stood in for.
stand_in_module() {
  mkdir -p "modules/$1"
  echo "module(name = '$1')" >"modules/$1/MODULE.bazel"
  flags+=("--override_module=$1=$here/modules/$1")
}

case $route in
  git_repository)
    git -C "$folder" init --quiet
    git -C "$folder" add .
    git -C "$folder" -c user.name=test -c user.email=test@example.org commit --quiet --message release
    rule="git_repository(name = 'hipjit', remote = 'file://$here/$folder', commit = '$(git -C "$folder" rev-parse HEAD)')"
    ;;
  http_archive)
    rule="http_archive(name = 'hipjit', urls = ['file://$archive'], strip_prefix = '$folder', sha256 = '$(sha256sum "$archive" | cut -c-64)')"
    ;;
esac

if [[ $route == module ]]; then
  cat >application/MODULE.bazel <<END
bazel_dep(name = "rules_cc", version = "0.0.9")
bazel_dep(name = "hipjit", version = "${folder#hipjit-}")
archive_override(module_name = "hipjit", urls = ["file://$archive"], strip_prefix = "$folder")
END
  mkdir registry
  flags+=("--registry=file://$here/registry" --lockfile_mode=off --noenable_workspace)
  for each in rules_cc rules_java rules_license rules_proto rules_python buildozer protobuf zlib apple_support; do
    stand_in_module $each
  done
  mkdir modules/rules_cc/cc
  touch modules/rules_cc/cc/BUILD
  for each in cc_binary cc_library cc_test cc_toolchain cc_toolchain_suite; do
    printf 'def %s(**kwargs):\n    native.%s(**kwargs)\n' $each $each
  done >modules/rules_cc/cc/defs.bzl
  # Bazel carries the real one, which names a licence rule.
  stand_in_module platforms
  cat >>modules/platforms/MODULE.bazel <<'END'
bazel_dep(name = "rules_license", version = "1")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
END
  cp -r "$(cd application && "${bazel[@]}" info "${flags[@]}" install_base)"/platforms/. modules/platforms
  mkdir modules/rules_license/rules
  touch modules/rules_license/rules/BUILD
  printf 'def license(name, **kwargs):\n    native.filegroup(name = name, applicable_licenses = [])\n' >modules/rules_license/rules/license.bzl
else
  cat >application/WORKSPACE <<END
load("@bazel_tools//tools/build_defs/repo:${route%_*}.bzl", "$route")
$rule
load("@hipjit//third_party:deps.bzl", "hipjit_deps")
hipjit_deps()
load("@hipjit//third_party:offline.bzl", "offline_rule_sets")
offline_rule_sets()
END
  if ((major >= 6)); then flags+=(--noenable_bzlmod); fi
fi

cd application
echo '{"programs": [{"source": "saxpy.hip"}]}' >manifest.json
cat >BUILD.bazel <<'END'
load("@hipjit//tools:pack.bzl", "hipjit_pack")
load("@rules_cc//cc:defs.bzl", "cc_binary")

hipjit_pack(name = "kernels", manifest = "manifest.json", srcs = ["saxpy.hip"], targets = ["gfx90a", "gfx1030"])
cc_binary(name = "application", srcs = ["quickstart.cc"], copts = ["-std=c++20"], deps = ["@hipjit//hipjit"])
hipjit_pack(name = "built-in", embed = True, manifest = "manifest.json", srcs = ["saxpy.hip"], targets = ["gfx90a"])
cc_binary(name = "embedding", srcs = ["embedding.cc"], copts = ["-std=c++20"], deps = [":built-in", "@hipjit//hipjit"])
alias(name = "command", actual = "@hipjit//tools/command:hipjit")
END
cat >embedding.cc <<'END'
#include "hipjit/hipjit.h"
const hipjit::Jit jit({.cache_dir = "off", .no_compile = true});
int main() { jit.program(hipjit::Source::file("saxpy.hip")).compile(hipjit::Target::parse("gfx90a")); }
END
"${bazel[@]}" build "${flags[@]}" //:application //:kernels //:embedding
bazel-bin/embedding
expect 10 "$(HIPJIT_DEVICE=host bazel-bin/application)"
expect_needs_none 'hiredis|curl' bazel-bin/application
expect_in '"origin": "pack"' "$(HIPJIT_PACKS=$PWD/bazel-bin/kernels.pack HIPJIT_NO_COMPILE=1 \
  "${bazel[@]}" run "${flags[@]}" //:command -- compile "$PWD/saxpy.hip" --target gfx1030 --json)"
"${bazel[@]}" build "${flags[@]}" @hipjit//hipjit/compat:libhipjit_mlir.so
expect_needs_none boost bazel-bin/external/hipjit*/hipjit/compat/libhipjit_mlir.so
[[ -n ${REPORTS:-} ]] || exit 0

# Only now does the workspace get what the tests depend on, so that nothing above could lean on it.
if [[ $route == module ]]; then
  sed -i 's/, dev_dependency = True//' "../$folder/MODULE.bazel"
  flags+=("--override_module=hipjit=$here/$folder")
else
  printf '%s\n' 'load("@hipjit//third_party:deps.bzl", "hipjit_dev_deps")' 'hipjit_dev_deps()' >>WORKSPACE
fi
# The tests look for their files from hipjit's root.
cat >"$here/from_root" <<'END'
#!/bin/sh
test=$(realpath --no-symlinks "$1") && shift && cd "${test%/tests/*}" && exec "$test" "$@"
END
chmod +x "$here/from_root"
status=0
"${bazel[@]}" test "${flags[@]}" --keep_going --test_output=errors --dynamic_mode=off "--run_under=$here/from_root" \
  --strategy=TestRunner=local "--test_env=HIPJIT_TEST_HIPRTC=$HIPJIT_HIPRTC" --test_env=HIPJIT_TEST_MINIO \
  @hipjit//tests:reliability_test @hipjit//tests:remote_test || status=$?
find -L bazel-testlogs/ -name test.xml -exec cp --backup=numbered {} "$REPORTS" \;
exit $status
