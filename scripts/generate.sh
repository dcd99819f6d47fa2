#!/bin/sh
# Rewrites the files that are generated from the rules, the models and the types. CI fails when they are out of date.
set -eu
cd "$(dirname "$0")/.."
python3 scripts/generate_docs.py
cargo run --quiet -- schema rule >schemas/rule.schema.json
cargo run --quiet -- schema config >schemas/config.schema.json
cargo run --quiet -- schema library >schemas/library.schema.json
