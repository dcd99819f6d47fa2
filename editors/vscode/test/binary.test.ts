import * as assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { afterEach, beforeEach, test } from "node:test";
import { findBinary, type Sources } from "../src/binary";

let root: string;

beforeEach(() => {
  root = fs.mkdtempSync(path.join(os.tmpdir(), "testvet-"));
});

afterEach(() => {
  fs.rmSync(root, { recursive: true });
});

function at(name: string): string {
  return path.join(root, name);
}

function install(name: string, mode = 0o755): string {
  fs.mkdirSync(path.dirname(at(name)), { recursive: true });
  fs.writeFileSync(at(name), "", { mode });
  return at(name);
}

function searchPath(...names: string[]): string {
  return names.map(at).join(path.delimiter);
}

function find(changes: Partial<Sources> = {}): Promise<string> {
  return findBinary({
    userSetting: undefined,
    workspaceSetting: undefined,
    pythonPrefix: async () => at("env"),
    searchPath: searchPath("bin"),
    workspaceFolders: [at("project")],
    isTrusted: true,
    home: at("home"),
    isWindows: false,
    ...changes,
  });
}

test("the order is the workspace's setting, the user's, the Python environment, then PATH", async () => {
  const onPath = install("bin/testvet");
  assert.equal(await find(), onPath);
  const inEnvironment = install("env/bin/testvet");
  assert.equal(await find(), inEnvironment);
  const userSetting = install("user/testvet");
  assert.equal(await find({ userSetting }), userSetting);
  const workspaceSetting = install("project/testvet");
  assert.equal(await find({ userSetting, workspaceSetting }), workspaceSetting);
  assert.equal(await find({ userSetting, workspaceSetting: "" }), inEnvironment);
});

test("a setting may start at the home or the workspace folder", async () => {
  const inHome = install("home/tools/testvet");
  const inProject = install("project/tools/testvet");
  assert.equal(await find({ userSetting: "~/tools/testvet" }), inHome);
  assert.equal(await find({ userSetting: "tools/testvet" }), inProject);
  assert.equal(await find({ userSetting: `\${workspaceFolder}/tools/testvet` }), inProject);
  await assert.rejects(find({ userSetting: "tools/testvet", workspaceFolders: [] }), /no folder is open/);
});

test("a wrong setting is an error, though PATH has a binary", async () => {
  install("bin/testvet");
  for (const userSetting of [at("missing"), at("bin"), install("plain", 0o644)]) {
    await assert.rejects(find({ userSetting }), /not an executable file/);
  }
});

test("PATH's relative entries, folders and plain files are passed over", async () => {
  const relative = path.relative(".", path.dirname(install("relative/testvet")));
  install("folder/testvet/file");
  install("plain/testvet", 0o644);
  const binary = install("bin/testvet");
  assert.equal(await find({ searchPath: relative + path.delimiter + searchPath("folder", "plain", "bin") }), binary);
});

test("a Windows environment has it in Scripts", async () => {
  const binary = install("env/Scripts/testvet.exe");
  assert.equal(await find({ isWindows: true }), binary);
});

test("with no binary, the error says where it looked and what to do", async () => {
  await assert.rejects(find(), /Python environment .*env or on PATH\. Install its wheel/);
  await assert.rejects(find({ pythonPrefix: async () => undefined }), /not found on PATH\. Install its wheel/);
  await assert.rejects(find({ isTrusted: false }), /Trust the workspace/);
});

test("untrusted: the workspace's setting is not used, and Python is not asked", async () => {
  const onPath = install("bin/testvet");
  const userSetting = install("user/testvet");
  const untrusted: Partial<Sources> = {
    isTrusted: false,
    workspaceSetting: install("elsewhere/testvet"),
    pythonPrefix: () => assert.fail("Python was asked"),
  };
  assert.equal(await find(untrusted), onPath);
  assert.equal(await find({ ...untrusted, userSetting }), userSetting);
});

test("untrusted: the user's setting can't lead into the workspace", async () => {
  const inProject = install("project/.venv/bin/testvet");
  fs.symlinkSync(inProject, at("link-in"));
  fs.symlinkSync(install("elsewhere/testvet"), at("project/link-out"));
  for (const userSetting of [".venv/bin/testvet", inProject, at("link-in"), "link-out"]) {
    await assert.rejects(find({ isTrusted: false, userSetting }), /in this workspace/);
  }
});

test("untrusted: PATH's entries in any workspace folder are passed over", async () => {
  install("second/.venv/bin/testvet");
  fs.symlinkSync(at("second"), at("opened-by-link"));
  const binary = install("project-tools/testvet");
  const found = await find({
    isTrusted: false,
    workspaceFolders: [at("project"), at("opened-by-link")],
    searchPath: searchPath("second/.venv/bin", "project-tools"),
  });
  assert.equal(found, binary);
});
