// All that differs between the source, the npm package and the binary, which holds its own runtime.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import ASSETS from "./assets.json";

const HERE = import.meta.filename;
const IS_BINARY = "bun" in process.versions && /\$bunfs|~BUN/.test(HERE);

/** Files of packages that are read at run time, and not bundled. */
export type Asset = keyof typeof ASSETS;

/** The build's copy of a package's file, or else the installed one. `owner` is the package that depends on it. */
function find(path: string, owner?: string): string {
  const copy = join(dirname(HERE), "assets", basename(path));
  if (existsSync(copy)) return copy;
  return createRequire(owner ? createRequire(HERE).resolve(owner) : HERE).resolve(path);
}

export const assetPath = (name: Asset): string => find(ASSETS[name]);

export function ripgrepPath(): string {
  const { platform, arch } = process;
  const program = platform === "win32" ? "rg.exe" : "rg";
  return find(`@vscode/ripgrep-${platform}-${arch}/bin/${program}`, "@vscode/ripgrep");
}

/** The command that starts this polycode again. */
export const ownCommand = (): string[] => (IS_BINARY ? [process.execPath] : process.argv.slice(0, 2));

/**
 * The command that installs the packages which its folder's package.json names, with no optional one and no script.
 * It follows the user's npm settings, keeps what it has fetched, and checks every package's hash.
 */
export function packageInstaller(): { command: string[]; env: Record<string, string> } {
  const install = ["install", "--omit=optional", "--ignore-scripts"];
  if (IS_BINARY)
    return { command: [process.execPath, ...install, "--no-progress"], env: { BUN_BE_BUN: "1" } };
  // On Windows npm is a batch file, which only the shell can start.
  const npm = process.platform === "win32" ? ["cmd.exe", "/d", "/c", "npm"] : ["npm"];
  const flags = ["--prefix=.", "--global=false", "--no-audit", "--no-fund", "--loglevel=error"];
  return { command: [...npm, ...install, ...flags], env: {} };
}
