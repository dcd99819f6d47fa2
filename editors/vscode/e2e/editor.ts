// A real VS Code for one scenario: code-server on loopback, shown in headless Chromium, with a profile of its own.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const TIMEOUT_MS = 60_000;

const QUIET_SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "python.experiments.enabled": false,
  "python.languageServer": "None",
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export async function waitUntil(what: string, isDone: () => boolean): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  while (!isDone()) {
    if (Date.now() > deadline) {
      throw new Error(`timed out waiting until ${what}`);
    }
    await sleep(100);
  }
}

function which(name: string): string {
  const files = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, name));
  const file = files.find((file) => fs.existsSync(file));
  if (file === undefined) {
    throw new Error(`${name} is not on PATH`);
  }
  return file;
}

export class Editor {
  /** Holds `project`, which is the workspace, `bin`, which is on PATH, and the profile. */
  readonly root = fs.mkdtempSync(path.join(os.tmpdir(), "testvet-vscode-"));
  page!: Page;
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;

  constructor(private readonly vsix: string) {
    this.write("data/User/settings.json", JSON.stringify(QUIET_SETTINGS));
    this.configure({});
  }

  at(name: string): string {
    return path.join(this.root, name);
  }

  read(name: string): string {
    return fs.existsSync(this.at(name)) ? fs.readFileSync(this.at(name), "utf8") : "";
  }

  write(name: string, text: string, mode = 0o644): void {
    fs.mkdirSync(path.dirname(this.at(name)), { recursive: true });
    fs.writeFileSync(this.at(name), text, { mode });
  }

  /** Changes the workspace's settings. code-server doesn't watch the user's. */
  configure(settings: object): void {
    this.write("project/.vscode/settings.json", JSON.stringify(settings));
  }

  /** Installs the extension, opens a file of the project, and shows the Problems panel. */
  async open(file: string, { isTrusted = true } = {}): Promise<void> {
    const password = randomUUID();
    const origin = await this.startServer(password, isTrusted);
    this.browser = await chromium.launch({
      executablePath: which("chromium"),
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    this.page = await this.browser.newPage({ viewport: { width: 1000, height: 480 } });
    this.page.setDefaultTimeout(TIMEOUT_MS);
    await this.page.request.post(`${origin}/login`, { form: { password } });

    const payload = JSON.stringify([["openFile", `vscode-remote://${new URL(origin).host}${this.at(file)}`]]);
    await this.page.goto(`${origin}/?${new URLSearchParams({ folder: this.at("project"), payload })}`);
    await this.page.locator(".editor-instance .view-line").first().waitFor();
    await this.page.locator("[id='status.problems']").click();
  }

  /** Runs a command from the palette. */
  async run(command: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(`>${command}`);
    await this.pick(command);
  }

  /** Chooses from the list that a command shows. */
  async pick(text: string): Promise<void> {
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click();
  }

  /** A row of the Problems panel. */
  problem(rule: string): Locator {
    return this.page.locator(".markers-panel .monaco-list-row", { hasText: rule });
  }

  /** Puts the cursor on a finding. */
  async goTo(rule: string): Promise<void> {
    await this.problem(rule).first().dblclick();
    // Keys pressed before the light bulb shows race with the move, and their command can be lost.
    await this.page.locator(".lightBulbWidget").waitFor();
  }

  notification(text: string): Locator {
    return this.page.locator(".notification-list-item", { hasText: text });
  }

  async close(): Promise<void> {
    await this.browser?.close();
    this.killServer();
    fs.rmSync(this.root, { recursive: true, maxRetries: 5 });
  }

  private killServer(): void {
    if (this.server?.pid !== undefined && this.server.exitCode === null) {
      // The whole group, since the extension host and testvet outlive their parent.
      process.kill(-this.server.pid, "SIGKILL");
    }
    this.server = undefined;
  }

  /** Returns the server's address. */
  private async startServer(password: string, isTrusted: boolean): Promise<string> {
    const program = which("code-server");
    const profile = ["--user-data-dir", this.at("data"), "--extensions-dir", this.at("extensions")];
    const env = {
      HOME: this.at("home"),
      // Short, so that a testvet installed for this user is not found. code-server's own Node lies beside it.
      PATH: [this.at("bin"), path.dirname(program), "/usr/bin", "/bin"].join(path.delimiter),
      // Otherwise VS Code replaces PATH with a login shell's.
      VSCODE_CLI: "1",
      PASSWORD: password,
      EXTENSIONS_GALLERY: "{}",
    };
    execFileSync(program, [...profile, "--install-extension", this.vsix], { env, stdio: "pipe" });

    const flags = ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    if (isTrusted) {
      flags.push("--disable-workspace-trust");
    }
    const output = fs.openSync(this.at("server.log"), "w");
    this.server = spawn(program, [...profile, ...flags], { env, detached: true, stdio: ["ignore", output, output] });
    fs.closeSync(output);
    // Ctrl+C doesn't reach a group of its own.
    process.once("exit", () => this.killServer());
    const address = (): string => /listening on (http:\/\/[\d.:]+)/.exec(this.read("server.log"))?.[1] ?? "";
    await waitUntil("code-server listens", () => address() !== "");
    return address();
  }
}
