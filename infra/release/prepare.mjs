// Makes all that the package ships. npm runs it after `npm ci`, before packing, and in its clone of a git address.
import { execSync } from "node:child_process";
import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

// For `npm install -g <git address>`, npm runs a second install in its clone and, by mistake, makes it global too.
// That one leaves out the build's tools.
if (!existsSync("node_modules/esbuild"))
  execSync("npm ci --global=false --prefix . --include=dev --ignore-scripts --no-audit --no-fund", {
    stdio: [0, 2, 2],
  });

await import("../build.mjs");
await import("./types.mjs");

const { npm_config_global, npm_config_global_prefix, _PACOTE_NO_PREPARE_: inGitClone } = process.env;
if (npm_config_global === "true" && npm_config_global_prefix && inGitClone)
  restoreGlobalFolder(join(npm_config_global_prefix, process.platform === "win32" ? "" : "lib"));

/**
 * The second install also replaces the package's global folder, dependencies and all, with a link to the clone,
 * which is deleted next. This puts the folder back, for the first install to unpack into.
 * @param {string} library
 */
function restoreGlobalFolder(library) {
  const { name } = JSON.parse(readFileSync("package.json", "utf8"));
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  const target = join(library, "node_modules", name);
  const isLink = lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink();
  if (!isLink || realpathSync(target) !== realpathSync(".")) return;
  unlinkSync(target);
  mkdirSync(target);
  for (const [path, { dev }] of Object.entries(packages))
    if (path && !dev && existsSync(path)) cpSync(path, join(target, path), { recursive: true });
}
