import * as assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

test("the extension has Cargo.toml's version", () => {
  const expected = /^version = "(.+)"/m.exec(readFileSync("../../Cargo.toml", "utf8"))?.[1];
  for (const file of ["package.json", "package-lock.json"]) {
    const { version } = JSON.parse(readFileSync(file, "utf8"));
    assert.equal(version, expected, `${file} is out of step: run \`npm version ${expected} --no-git-tag-version\``);
  }
});
