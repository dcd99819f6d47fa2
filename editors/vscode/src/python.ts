// Follows the environment that is selected in Microsoft's Python extension, which need not be installed.

import { PVSC_EXTENSION_ID, PythonExtension } from "@vscode/python-extension";
import * as vscode from "vscode";

export class SelectedPython implements vscode.Disposable {
  private selectionListener: vscode.Disposable | undefined;
  private readonly installListener: vscode.Disposable;

  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly onChange: () => void,
  ) {
    // The Python extension can appear later: on being installed, or once the workspace is trusted.
    let wasInstalled = isInstalled();
    this.installListener = vscode.extensions.onDidChange(() => {
      if (isInstalled() !== wasInstalled) {
        wasInstalled = isInstalled();
        onChange();
      }
    });
  }

  /** The `sys.prefix` of the first workspace folder's environment, if there is one. */
  async prefix(): Promise<string | undefined> {
    if (!isInstalled()) {
      return undefined;
    }
    try {
      const { environments } = await PythonExtension.api();
      this.selectionListener ??= environments.onDidChangeActiveEnvironmentPath(this.onChange);
      const selected = environments.getActiveEnvironmentPath(vscode.workspace.workspaceFolders?.[0]);
      const environment = await environments.resolveEnvironment(selected);
      return environment?.executable.sysPrefix;
    } catch (error) {
      // PATH may still have a binary.
      this.log.warn(`The Python extension gave no environment: ${error}`);
      return undefined;
    }
  }

  dispose(): void {
    this.installListener.dispose();
    this.selectionListener?.dispose();
  }
}

function isInstalled(): boolean {
  return vscode.extensions.getExtension(PVSC_EXTENSION_ID) !== undefined;
}
