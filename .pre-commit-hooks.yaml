- id: testvet
  name: testvet
  description: Check the changed test files, and what the change causes in the others.
  entry: testvet check --force-exclude --affected
  # So that a file named `-x.py` is no option. It is not in `entry`, because a user's `args` come after that.
  args: [--]
  language: rust
  # Any TOML file may hold rules, a library's description or settings.
  files: '(\.py|\.toml|(^|/)(\.?pytest\.ini|tox\.ini|setup\.cfg))$'
  # One process loads each helper once, and uses every core itself.
  require_serial: true

- id: testvet-all
  name: testvet (whole tree)
  description: Check every test file, whatever has changed.
  entry: testvet check
  language: rust
  pass_filenames: false
  always_run: true

- id: testvet-system
  name: testvet
  description: The same as `testvet`, with the testvet that is on PATH.
  entry: testvet check --force-exclude --affected
  args: [--]
  language: system
  files: '(\.py|\.toml|(^|/)(\.?pytest\.ini|tox\.ini|setup\.cfg))$'
  require_serial: true
