#!/usr/bin/env bash
# Puts the action's own version of testvet in PREFIX/bin: from its release if there is one, or else from source.
# usage: action_install.sh PREFIX
set -euo pipefail

prefix=$1
mkdir -p "$prefix/bin"
# Rustup obeys a rust-toolchain.toml in or above the working directory. PREFIX is outside the user's
# repository; the action's checkout may be inside it.
cd "$prefix"

version=$(awk -F '"' '/^version = "/ { print $2; exit }' "$GITHUB_ACTION_PATH/Cargo.toml")

# The targets are those of package_release.py.
case "${RUNNER_OS:-}-${RUNNER_ARCH:-}" in
  Linux-X64) target=x86_64-unknown-linux-gnu ;;
  Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
  macOS-X64) target=x86_64-apple-darwin ;;
  macOS-ARM64) target=aarch64-apple-darwin ;;
  Windows-X64) target=x86_64-pc-windows-msvc ;;
  *) target= ;;
esac

fail() {
  echo "::error title=testvet::$1"
  exit 2
}

# Says why there is no binary to use, builds one, and ends the script.
build_and_exit() {
  echo "Building testvet $version from source: $1."
  command -v cargo >/dev/null || fail "Building testvet needs Rust, and cargo is not on PATH."
  cargo install --quiet --locked --force --path "$GITHUB_ACTION_PATH" --root "$prefix" --target-dir "$prefix/target"
  exit
}

# Fetches one of the release's files. If it can't, the checkout is as good a source, only slower.
download() {
  local url="$GITHUB_SERVER_URL/$TESTVET_ACTION_REPOSITORY/releases/download/v$version/$1" status
  status=$(curl --silent --location --retry 2 --connect-timeout 20 --max-time 300 \
    --output "$1" --write-out '%{http_code}' "$url") || status=none
  case $status in
    200) ;;
    404) build_and_exit "no public release has $1 for it" ;;
    *) build_and_exit "$1 could not be downloaded (HTTP status: $status)" ;;
  esac
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

[ -n "${TESTVET_ACTION_REPOSITORY:-}" ] || build_and_exit "the action is a local checkout"
[ -n "$target" ] || build_and_exit "releases have no archive for this platform"

archive="testvet-$version-$target.tar.gz"
download SHA256SUMS
download "$archive"
expected=$(awk -v name="$archive" '$2 == name { print $1 }' SHA256SUMS)
if [ "$(sha256 <"$archive")" != "$expected" ]; then
  fail "$archive does not match the release's SHA256SUMS, so it was not installed."
fi

tar -xzf "$archive" -C bin
# The Linux binaries need glibc, which a job's container may lack.
bin/testvet --version >/dev/null 2>&1 || build_and_exit "the released binary doesn't run here"
echo "Installed $archive; its checksum matches."
