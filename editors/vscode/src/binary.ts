// Decides which testvet binary to run. It doesn't import `vscode`, so that plain Node can test it.

import * as fs from "node:fs";
import * as path from "node:path";

/** Everything that the choice depends on. */
export interface Sources {
  /** `testvet.path` in the user's own settings. */
  userSetting: string | undefined;
  /** `testvet.path` in the workspace's settings. */
  workspaceSetting: string | undefined;
  /** Asks for the selected Python environment's `sys.prefix`. Answering may run its interpreter. */
  pythonPrefix: () => Promise<string | undefined>;
  /** The value of `PATH`. */
  searchPath: string;
  workspaceFolders: string[];
  isTrusted: boolean;
  home: string;
  isWindows: boolean;
}

/** Returns the binary's absolute path, or throws an error that tells the user what to do. */
export async function findBinary(sources: Sources): Promise<string> {
  const setting = sources.isTrusted ? (sources.workspaceSetting ?? sources.userSetting) : sources.userSetting;
  if (setting) {
    return fromSetting(setting, sources);
  }

  const folders: string[] = [];
  const prefix = sources.isTrusted ? await sources.pythonPrefix() : undefined;
  if (prefix) {
    folders.push(path.join(prefix, sources.isWindows ? "Scripts" : "bin"));
  }
  // A relative entry, such as `.`, would depend on where VS Code was started.
  folders.push(...sources.searchPath.split(path.delimiter).filter((folder) => path.isAbsolute(folder)));

  for (const folder of folders) {
    const file = path.join(folder, sources.isWindows ? "testvet.exe" : "testvet");
    if (isExecutable(file) && isAllowed(file, sources)) {
      return file;
    }
  }
  if (!sources.isTrusted) {
    throw new Error(
      "testvet was not found on PATH. In Restricted Mode, the workspace's files, settings and Python environment " +
        "are not used. Trust the workspace, or set testvet.path in your user settings.",
    );
  }
  const places = prefix ? `in the Python environment ${prefix} or on PATH` : "on PATH";
  throw new Error(
    `testvet was not found ${places}. Install its wheel in the selected Python environment, put its binary on PATH, ` +
      "or set testvet.path.",
  );
}

/** A wrong setting is an error: running some other testvet would hide the mistake. */
function fromSetting(setting: string, sources: Sources): string {
  const file = absolutePath(setting, sources);
  if (!isExecutable(file)) {
    throw new Error(`testvet.path names ${file}, which is not an executable file. Correct the setting, or clear it.`);
  }
  if (!isAllowed(file, sources)) {
    throw new Error(`testvet.path names ${file}, which is in this workspace. Trust the workspace to run it.`);
  }
  return file;
}

function absolutePath(setting: string, sources: Sources): string {
  if (path.isAbsolute(setting)) {
    return setting;
  }
  if (/^~[\\/]/.test(setting)) {
    return path.join(sources.home, setting.slice(2));
  }
  const folder = sources.workspaceFolders[0];
  if (folder === undefined) {
    throw new Error(`testvet.path is the relative path ${setting}, but no folder is open. Make it absolute.`);
  }
  // VS Code leaves this variable to each extension, but users expect it to work.
  return path.join(folder, setting.replace(/^\$\{workspaceFolder\}/, "."));
}

function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The user's own setting or PATH can lead into an untrusted workspace too, as `.venv/bin` does. */
function isAllowed(file: string, sources: Sources): boolean {
  if (sources.isTrusted) {
    return true;
  }
  // A link in the workspace counts, and so does a link into it.
  const spellings = [file, realPath(path.dirname(file)), realPath(file)];
  const folders = sources.workspaceFolders.flatMap((folder) => [folder, realPath(folder)]);
  return !folders.some((folder) => spellings.some((spelling) => isInside(spelling, folder)));
}

function realPath(file: string): string {
  return fs.existsSync(file) ? fs.realpathSync.native(file) : file;
}

function isInside(file: string, folder: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}
