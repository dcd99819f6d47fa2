// Bundles the extension into one file, and collects the licences of the packages that go into it.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { buildSync } from "esbuild";

function licenseOf(folder: string): string {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (file === undefined) {
    throw new Error(`${folder} has no licence file`);
  }
  return `==== ${folder}\n\n${readFileSync(path.join(folder, file), "utf8")}\n`;
}

const { metafile } = buildSync({
  entryPoints: ["src/extension.ts"],
  outfile: "out/extension.js",
  bundle: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
  metafile: true,
});

const packages = new Set<string>();
for (const input of Object.keys(metafile.inputs)) {
  const match = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input);
  if (match !== null) {
    packages.add(match[0]);
  }
}
writeFileSync("out/third-party-licenses.txt", [...packages].sort().map(licenseOf).join("\n"));
