#!/usr/bin/env bash
# The GitHub action: builds testvet from the action's own checkout, and runs it. action.yml names the inputs.
set -euo pipefail

prefix="$RUNNER_TEMP/testvet"
cargo install --quiet --locked --force --path "$GITHUB_ACTION_PATH" --root "$prefix"

command=("$prefix/bin/testvet" check)
# Split on whitespace, with no globbing or other expansion.
set -f
# shellcheck disable=SC2206
command+=(${TESTVET_ARGS:-})

paths=(--)
while IFS= read -r path; do
  path=${path%$'\r'}
  if [ -n "$path" ]; then paths+=("$path"); fi
done <<<"${TESTVET_PATHS:-}"

if [ -n "${TESTVET_SARIF_FILE:-}" ]; then
  # The run below reports the same findings and errors, and its status is the step's.
  "${command[@]}" --output-format sarif "${paths[@]}" >"$TESTVET_SARIF_FILE" 2>/dev/null || true
fi
"${command[@]}" --output-format github "${paths[@]}"
