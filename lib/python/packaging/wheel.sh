#!/usr/bin/env bash
# wheel.sh BUILD VENV: packs the tools of BUILD, their libraries, make and jq into BUILD/wheel/*.whl.
# Run it as `make wheel`.
set -euo pipefail
shopt -s inherit_errexit
build=$(realpath "$1") venv=$(realpath "$2")
cd "$(dirname "$0")/../../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
helpers=(/usr/bin/make /usr/bin/jq)

# The Debian packages of the libraries that these programs load. dpkg may know /usr/lib as /lib.
packages_under() {
  local libraries library
  libraries=$(ldd "$@" | awk '$2 == "=>" { print $3 }' | sort -u)
  for library in $libraries; do
    dpkg-query --search "*${library#/usr}" | cut -d : -f 1 | grep . || {
      echo "wheel.sh: $library is not from a Debian package, so its licence is not known" >&2
      return 1
    }
  done
}

# Headers are compiled into the tools, so their packages count too. Every Linux has the C and C++ runtimes.
gather_licences() {
  local packages package
  packages=$(packages_under "$build/bin/train" "${helpers[@]}" && .ci/setup libraries && basename -a "${helpers[@]}")
  cp -rL /usr/share/common-licenses "$1"
  echo 'These packages are included unchanged, but for the paths to their libraries. To get the source of each:' >"$1/SOURCES"
  grep -vE '^lib(c6|stdc\+\+6|gcc-s1)$' <<<"$packages" | while read -r package; do
    cp "/usr/share/doc/$package/copyright" "$1/$package.txt"
    dpkg-query --show --showformat 'apt-get source ${source:Package}=${source:Version}\n' "$package"
  done | sort -u >>"$1/SOURCES"
}

mkdir -p "$work"/bundled/{helpers,licences}
cp "${helpers[@]}" "$work/bundled/helpers"
gather_licences "$work/bundled/licences"
"$venv/bin/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work" . \
  --config-settings "cmake.define.ICLAB_BUILT=$build" --config-settings "cmake.define.ICLAB_BUNDLED=$work/bundled"
rm -rf "$build/wheel"
PATH=$venv/bin:$PATH auditwheel repair --strip --wheel-dir "$build/wheel" "$work"/*.whl 2>"$work/log" || {
  cat "$work/log" >&2
  exit 1
}
ls "$build"/wheel/*.whl
