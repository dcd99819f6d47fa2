#!/usr/bin/env bash
# The GitHub action: installs testvet, and runs it. action.yml names the inputs.
set -euo pipefail

sarif=${TESTVET_SARIF_FILE:-}
since=${TESTVET_SINCE:-}

# No message here holds an input, and bash's own are hidden: an input could be read as a workflow command.
fail() {
  echo "::error title=testvet::$1"
  exit 2
}

remove_sarif() {
  if [ -f "$sarif" ]; then rm -f -- "$sarif" 2>/dev/null || fail "The sarif-file can't be replaced."; fi
}

# Before anything can fail, so that an earlier file is never taken for this run's.
remove_sarif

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

# Code scanning shows the commit, so the SARIF run comes first and changes nothing. It keeps the old
# findings, because code scanning takes one that is missing to be fixed.
write_sarif() {
  local command=("${check[@]}") draft="$prefix/draft.sarif" status=0
  while [ $# -gt 0 ]; do
    case $1 in
      --fix | --diff | --add-ignore | --prune-baseline | --show-files) ;;
      --add-ignore=* | --write-baseline=* | --since=*) ;;
      --write-baseline | --since) if [ $# -gt 1 ]; then shift; fi ;;
      *) command+=("$1") ;;
    esac
    shift
  done
  # The last run reports the same errors, and its status is the step's.
  "${command[@]}" --output-format sarif "${paths[@]}" >"$draft" 2>/dev/null || status=$?
  # A run that can't start prints no report, and one that is killed may print half of one.
  if [ "$status" -gt 2 ] || [ "$(head -c 1 "$draft")" != "{" ]; then
    echo "::warning title=testvet::The sarif-file was not written, because testvet made no report."
  elif ! cat "$draft" 2>/dev/null >"$sarif"; then
    remove_sarif
    fail "The sarif-file can't be written. Its folder must exist."
  fi
}

# macOS has bash 3.2, where `set -u` refuses a plain "${args[@]}" that is empty.
if [ -n "$sarif" ]; then
  write_sarif ${args[@]+"${args[@]}"}
fi

if [ -n "$since" ]; then
  # testvet's errors quote the value, and a second line of it could be read as a workflow command.
  case $since in *[[:cntrl:]]*) fail "'since' must be one line." ;; esac
  # actions/checkout fetches one commit unless it is told otherwise.
  if [ "$(git rev-parse --is-shallow-repository 2>/dev/null)" = true ] &&
    ! git merge-base --end-of-options "$since" HEAD >/dev/null 2>&1; then
    fail "This shallow clone doesn't reach the commit in 'since'. Give actions/checkout 'fetch-depth: 2' for HEAD^, or 'fetch-depth: 0' for any commit."
  fi
  # One word, so that the value is never an option.
  check+=("--since=$since")
fi
"${check[@]}" ${args[@]+"${args[@]}"} --output-format github "${paths[@]}"
