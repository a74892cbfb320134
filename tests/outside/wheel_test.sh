#!/usr/bin/env bash
# pip builds the wheel from a git URL, and installs it into a new environment.
# Usage: wheel_test.sh ENVIRONMENT SHARED_FOLDER
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
environment=$1

share_objects "$2"
copy_source repository
git -C repository init --quiet
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.org commit --quiet --message release

python3 -m venv "$environment"
TMPDIR=$PWD "$environment/bin/pip" wheel --no-cache-dir --config-settings=build-dir=build "git+file://$PWD/repository"
rm -rf repository
"$environment/bin/pip" install --no-index ./hipjit-*.whl
"$environment/bin/pip" install numpy ml_dtypes pytest

# It needs only the C and C++ libraries of the machine.
module=$(echo "$environment"/lib/*/site-packages/hipjit/_core.*so)
needed=$(ldd "$module" "${module%/*}/bin/hipjit" | awk '$2 == "=>" && $3 !~ /site-packages/ {print $1}')
expect '' "$(grep -vE '^lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so' <<<"$needed" || true)"
expect_no_static_tls "$module"
# With DT_RUNPATH, conda's Python would give it the system's C++ library, and a PyTorch that came later would fail.
expect_in '(RPATH)' "$(readelf --dynamic "$module")"
[[ -e ${module%/*}/py.typed && -e ${module%/*}/_core.pyi ]] || fail "the wheel has no types"
expect 7.5 "$("$environment/bin/python" "$SOURCE/examples/python/scale.py")"
