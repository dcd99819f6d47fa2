// The entry point: keeps one server running, and restarts it when the choice of binary may have changed.

import * as os from "node:os";
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { findBinary, type Sources } from "./binary";
import { SelectedPython } from "./python";
import { startServer, stopServer } from "./server";

let log: vscode.LogOutputChannel;
let python: SelectedPython;
let client: LanguageClient | undefined;
/** Starts and stops wait their turn here, so that two quick changes never leave two servers. */
let queue: Promise<void> = Promise.resolve();

export function activate(context: vscode.ExtensionContext): void {
  log = vscode.window.createOutputChannel("testvet", { log: true });
  python = new SelectedPython(log, restart);
  context.subscriptions.push(
    log,
    python,
    vscode.commands.registerCommand("testvet.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("testvet.path")) {
        restart();
      }
    }),
  );
  restart();
}

export function deactivate(): Promise<void> {
  return queue.then(stop);
}

function restart(): void {
  queue = queue.then(stop).then(start);
}

async function start(): Promise<void> {
  try {
    client = await startServer(await findBinary(currentSources()), log);
  } catch (error) {
    // Not awaited: the message may stay open for ever.
    void showProblem(error instanceof Error ? error.message : String(error));
  }
}

async function stop(): Promise<void> {
  if (client !== undefined) {
    await stopServer(client, log);
    client = undefined;
  }
}

function currentSources(): Sources {
  const setting = vscode.workspace.getConfiguration("testvet").inspect<string>("path");
  return {
    userSetting: setting?.globalValue,
    workspaceSetting: setting?.workspaceValue,
    pythonPrefix: () => python.prefix(),
    searchPath: process.env.PATH ?? "",
    workspaceFolders: (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath),
    isTrusted: vscode.workspace.isTrusted,
    home: os.homedir(),
    isWindows: process.platform === "win32",
  };
}

async function showProblem(message: string): Promise<void> {
  log.error(message);
  const choice = await vscode.window.showErrorMessage(message, "Open Settings", "Try Again");
  if (choice === "Open Settings") {
    await vscode.commands.executeCommand("workbench.action.openSettings", "testvet.path");
  } else if (choice === "Try Again") {
    restart();
  }
}
