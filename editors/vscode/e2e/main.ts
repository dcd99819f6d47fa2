// Drives a real VS Code with the packaged extension installed. Needs `code-server` and `chromium` on PATH.

import * as assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { test } from "node:test";
import { parseArgs } from "node:util";
import { Editor, waitUntil } from "./editor";

const USAGE = "usage: npm run e2e -- TESTVET [--screenshot FILE.png] [--python-extension FOLDER]";

const TEST_FILE = "project/tests/test_prices.py";
const ALWAYS_TRUE = `from shop import load_prices


def test_prices_are_positive():
    prices = load_prices()
    assert (price > 0 for price in prices)
`;
const THREAD_UNSAFE = `

def test_currency():
    import os
    os.environ["CURRENCY"] = "EUR"
`;

/** npm runs a script in the package's folder, but paths are meant from where it was called. */
function fromCaller(file: string): string {
  return path.resolve(process.env.INIT_CWD ?? ".", file);
}

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { screenshot: { type: "string" }, "python-extension": { type: "string" } },
});
const testvet = fromCaller(positionals[0] ?? assert.fail(USAGE));
const vsix = path.resolve(`testvet-${process.env.npm_package_version}.vsix`);
assert.ok(fs.existsSync(testvet), `${testvet} does not exist`);

function scenario(name: string, steps: (editor: Editor) => Promise<void>, skip: string | false = false): void {
  test(name, { skip }, async () => {
    const editor = new Editor(vsix);
    try {
      editor.write(TEST_FILE, ALWAYS_TRUE);
      await steps(editor);
    } catch (error) {
      await editor.page?.screenshot({ path: `out/e2e/failed ${name}.png` });
      throw error;
    } finally {
      await editor.close();
    }
  });
}

/** Installs a testvet that notes each of its runs, so that a scenario can tell which copy ran. */
function install(editor: Editor, name: string): void {
  editor.write(name, `#!/bin/sh\necho "$*" >>"$0.runs"\nexec "${testvet}" "$@"\n`, 0o755);
}

async function waitForServer(editor: Editor, name: string): Promise<void> {
  await waitUntil(`${name} is started`, () => editor.read(`${name}.runs`).includes("server"));
  await editor.problem("always-true-assert").waitFor();
}

scenario("a finding is shown, fixed, and gone once saved", async (editor) => {
  install(editor, "bin/testvet");
  await editor.open(TEST_FILE);
  await editor.goTo("always-true-assert");
  await editor.page.locator(".squiggly-error").first().waitFor();

  await editor.page.keyboard.press("Control+.");
  await editor.page.locator(".action-widget .focused", { hasText: "Assert every item" }).waitFor();
  if (options.screenshot !== undefined) {
    await editor.page.screenshot({ path: fromCaller(options.screenshot) });
  }
  await editor.page.keyboard.press("Enter");
  await editor.page.locator(".tab.dirty").waitFor();

  await editor.page.keyboard.press("Control+s");
  await waitUntil("the fix is saved", () => editor.read(TEST_FILE) === ALWAYS_TRUE.replace("assert (", "assert all("));
  await editor.page.getByText("No problems have been detected").first().waitFor();
});

scenario("saving applies the safe fixes, and no others", async (editor) => {
  install(editor, "bin/testvet");
  editor.write(TEST_FILE, ALWAYS_TRUE + THREAD_UNSAFE);
  editor.write("project/testvet.toml", 'extend-select = ["threads"]\n');
  const documented = /```json\n(.*?)```/s.exec(fs.readFileSync("../../docs/editors.md", "utf8"))?.[1];
  editor.configure(JSON.parse(documented ?? assert.fail("docs/editors.md has no JSON block")));
  await editor.open(TEST_FILE);
  await editor.goTo("thread-unsafe-write");

  await editor.page.keyboard.press("Control+s");
  await waitUntil("the fix is saved", () => editor.read(TEST_FILE).includes("@pytest.mark.thread_unsafe"));
  await editor.problem("thread-unsafe-write").waitFor({ state: "detached" });
  assert.match(editor.read(TEST_FILE), /assert \(price/);
});

scenario("a missing or wrong binary is explained, and a changed setting takes effect", async (editor) => {
  await editor.open(TEST_FILE);
  await editor.notification("testvet was not found on PATH. Install its wheel").waitFor();

  editor.configure({ "testvet.path": "/bin/cat" });
  await editor.notification("/bin/cat is not testvet").waitFor();

  for (const name of ["first/testvet", "second/testvet"]) {
    install(editor, name);
    editor.configure({ "testvet.path": editor.at(name) });
    await waitForServer(editor, name);
  }
  assert.equal(await editor.problem("always-true-assert").count(), 1);
});

scenario("the workspace's binary runs only once the workspace is trusted", async (editor) => {
  install(editor, "bin/testvet");
  install(editor, "project/tools/testvet");
  editor.configure({ "testvet.path": "tools/testvet" });
  await editor.open(TEST_FILE, { isTrusted: false });
  await waitForServer(editor, "bin/testvet");
  assert.equal(editor.read("project/tools/testvet.runs"), "");

  await editor.run("Workspaces: Manage Workspace Trust");
  await editor.page
    .locator(".workspace-trust-editor .monaco-button", { hasText: /^Trust/ })
    .first()
    .click();
  await waitForServer(editor, "project/tools/testvet");
});

const pythonExtension = options["python-extension"];
scenario(
  "the selected Python environment comes before PATH, and is followed",
  async (editor) => {
    fs.cpSync(fromCaller(pythonExtension ?? ""), editor.at("extensions/python"), { recursive: true });
    install(editor, "bin/testvet");
    for (const name of ["project/first", "project/second"]) {
      execFileSync("python3", ["-m", "venv", "--without-pip", editor.at(name)]);
      install(editor, `${name}/bin/testvet`);
    }
    editor.configure({ "python.defaultInterpreterPath": editor.at("project/first/bin/python") });
    await editor.open(TEST_FILE);
    await waitForServer(editor, "project/first/bin/testvet");

    await editor.run("Python: Select Interpreter");
    await editor.pick("'second'");
    await waitForServer(editor, "project/second/bin/testvet");
    assert.equal(editor.read("bin/testvet.runs"), "");
  },
  pythonExtension === undefined && "needs --python-extension",
);
