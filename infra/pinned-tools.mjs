// Tools too heavy for every `npm ci`. Each is installed on first use into the ignored .cache/ folder.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** This platform's build of the runtime that goes into the binary. */
export const BUN_PACKAGE = `@oven/bun-${process.platform.replace("win32", "windows")}-${process.arch.replace("arm64", "aarch64")}`;

const TOOLS = {
  // It declares Node 22, and runs on 20.
  acpx: { dependencies: { acpx: "0.19.1" } },
  bun: { dependencies: { [BUN_PACKAGE]: "1.5.0" } },
  "drizzle-kit": { dependencies: { "drizzle-kit": "0.31.11" } },
  "language-servers": { dependencies: { pyright: "1.1.414", typescript: "5.9.3" } },
  // The last release that runs on Node 20.
  wrangler: { dependencies: { wrangler: "4.86.0" } },
  // The last release that runs on Node 20.
  verdaccio: { dependencies: { verdaccio: "6.8.0" } },
  // With a newer @hono/node-server it answers every streamed request with 500.
  portkey: {
    dependencies: { "@portkey-ai/gateway": "1.15.2" },
    overrides: { "@hono/node-server": "1.14.1" },
  },
};

/**
 * Returns the tool's node_modules folder.
 * @param {keyof typeof TOOLS} name
 */
export function pinnedTool(name) {
  const root = fileURLToPath(new URL(`../.cache/${name}`, import.meta.url));
  const manifest = JSON.stringify({ private: true, ...TOOLS[name] });
  const stamp = join(root, "installed.json");
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== manifest) {
    mkdirSync(root, { recursive: true });
    writeFileSync(join(root, "package.json"), manifest);
    execSync("npm install --prefix . --ignore-scripts --no-audit --no-fund", { cwd: root, stdio: [0, 2, 2] });
    writeFileSync(stamp, manifest);
  }
  return join(root, "node_modules");
}
