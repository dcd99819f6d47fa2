name: testvet
description: Find the mistakes that make Python tests flaky, exhaust a machine, or never fail.
inputs:
  paths:
    description: Files and folders to check, one a line.
    default: .
  args:
    description: More arguments for `testvet check`, separated by whitespace.
    default: ""
  since:
    description: If set, only the findings that are new since this commit are reported. The checkout must reach its merge base with HEAD.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  sarif-file:
    description: If set, all findings, old and new, are also written to this file as SARIF, before any fix. Relative to `working-directory`.
    default: ""
runs:
  using: composite
  steps:
    # An entry can't be changed, so each commit saves its own and starts from the newest.
    - uses: actions/cache/restore@v6.1.0
      id: cache
      with:
        path: ${{ runner.temp }}/testvet-cache
        key: testvet-${{ runner.os }}-${{ github.job }}-${{ github.sha }}
        restore-keys: testvet-${{ runner.os }}-${{ github.job }}-
    # Inputs reach the script only through the environment, so they are never read as code.
    - run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TESTVET_PATHS: ${{ inputs.paths }}
        TESTVET_ARGS: ${{ inputs.args }}
        TESTVET_SINCE: ${{ inputs.since }}
        TESTVET_SARIF_FILE: ${{ inputs.sarif-file }}
        # Empty for `uses: ./path`. In a composite action, GitHub fills it in only under `env`.
        TESTVET_ACTION_REPOSITORY: ${{ github.action_repository }}
    - if: ${{ !cancelled() && steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6.1.0
      with:
        path: ${{ runner.temp }}/testvet-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
