#!/usr/bin/env bash
# The GitHub action: installs testvet, and runs it. action.yml names the inputs.
set -euo pipefail

prefix="$RUNNER_TEMP/testvet"
bash "$GITHUB_ACTION_PATH/scripts/action_install.sh" "$prefix"
check=("$prefix/bin/testvet" check)
export TESTVET_CACHE_DIR="$RUNNER_TEMP/testvet-cache"

# Split on whitespace, with no globbing or other expansion.
set -f
# shellcheck disable=SC2206
args=(${TESTVET_ARGS:-})

paths=(--)
while IFS= read -r path; do
  path=${path%$'\r'}
  if [ -n "$path" ]; then paths+=("$path"); fi
done <<<"${TESTVET_PATHS:-}"

# Code scanning shows the commit, so the SARIF run comes first and changes nothing.
write_sarif() {
  local command=("${check[@]}")
  while [ $# -gt 0 ]; do
    case $1 in
      --fix | --diff | --add-ignore | --add-ignore=* | --write-baseline=*) ;;
      --write-baseline) if [ $# -gt 1 ]; then shift; fi ;;
      *) command+=("$1") ;;
    esac
    shift
  done
  # Bash's own message is hidden: it holds the file's name, which could be read as a workflow command.
  if ! true 2>/dev/null >"$TESTVET_SARIF_FILE"; then
    echo "::error title=testvet::The sarif-file can't be written. Its folder must exist."
    exit 2
  fi
  # The last run reports the same errors, and its status is the step's.
  "${command[@]}" --output-format sarif "${paths[@]}" >"$TESTVET_SARIF_FILE" 2>/dev/null || true
}

# macOS has bash 3.2, where `set -u` refuses a plain "${args[@]}" that is empty.
if [ -n "${TESTVET_SARIF_FILE:-}" ]; then
  write_sarif ${args[@]+"${args[@]}"}
fi
"${check[@]}" ${args[@]+"${args[@]}"} --output-format github "${paths[@]}"
