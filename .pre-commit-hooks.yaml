- id: testvet
  name: testvet
  description: Check the changed test files.
  entry: testvet check --force-exclude
  language: rust
  types: [python]
  # One process loads each helper once, and uses every core itself.
  require_serial: true

- id: testvet-all
  name: testvet (whole tree)
  description: Check every test file, since a changed helper, rule or setting can break an unchanged test.
  entry: testvet check
  language: rust
  pass_filenames: false
  always_run: true

- id: testvet-system
  name: testvet
  description: Check the changed test files, with the testvet that is on PATH.
  entry: testvet check --force-exclude
  language: system
  types: [python]
  require_serial: true
