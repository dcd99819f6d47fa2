// Starts and stops `testvet server`.

import { execFile } from "node:child_process";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

const VERSION_TIMEOUT_MS = 10_000;

export async function startServer(binary: string, log: vscode.LogOutputChannel): Promise<LanguageClient> {
  // A shim such as pyenv's picks the real binary from files in its working directory.
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0] : undefined;
  const cwd = folder?.uri.fsPath ?? path.dirname(binary);

  log.info(`Starting ${binary} (${await versionOf(binary, cwd)})`);
  const client = new LanguageClient(
    "testvet",
    // With no `transport`, the library uses stdio and adds no argument.
    { command: binary, args: ["server"], options: { cwd } },
    // Other schemes, such as `git:` and `untitled:`, have no place in a test tree.
    { documentSelector: [{ scheme: "file", language: "python" }], outputChannel: log },
  );
  await client.start();
  return client;
}

export async function stopServer(client: LanguageClient, log: vscode.LogOutputChannel): Promise<void> {
  try {
    await client.dispose();
  } catch (error) {
    // The library kills a server that doesn't stop, so a new one can still start.
    log.warn(`The server did not stop cleanly: ${error}`);
  }
}

/** Refuses any other program, since the client would wait for ever for its answer. */
async function versionOf(binary: string, cwd: string): Promise<string> {
  const advice = "Install testvet again, or set testvet.path.";
  let version: string;
  try {
    const { stdout } = await promisify(execFile)(binary, ["--version"], { cwd, timeout: VERSION_TIMEOUT_MS });
    version = stdout.trim();
  } catch (error) {
    throw new Error(`${binary} did not run. ${advice} ${error}`);
  }
  if (!version.startsWith("testvet ")) {
    throw new Error(`${binary} is not testvet. ${advice}`);
  }
  return version;
}
