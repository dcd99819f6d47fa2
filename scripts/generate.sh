#!/bin/sh
# Rewrites the files that are generated from the rules and the types. The tests fail when they are out of date.
set -eu
cd "$(dirname "$0")/.."
cargo run --quiet -- rule --all --isolated >docs/rules.md
cargo run --quiet -- schema rule >schemas/rule.schema.json
cargo run --quiet -- schema config >schemas/config.schema.json
cargo run --quiet -- schema library >schemas/library.schema.json
