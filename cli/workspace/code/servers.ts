// Finds the language server that a project has installed for a file. Nothing is ever fetched.
import { existsSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import type { Config } from "../../config/config.ts";
import { findOutsideProject } from "../../safety/places.ts";
import { foldersDownTo, isInside } from "../../system/file-tree.ts";
import { findProgram } from "../../system/process/find-program.ts";
import { grammarOf } from "./parser.ts";

export interface Server {
  name: string;
  argv: string[];
  /** The folder that it takes for the project. */
  root: string;
  /** Before version 7, TypeScript's server had a protocol of its own. */
  protocol: "lsp" | "tsserver";
  /** Whoever installed it, a server may run the project's plugins and build scripts. */
  isTrusted: boolean;
}

type Found = Pick<Server, "name" | "argv" | "protocol">;

/** The better first. Each takes the argument `server`. */
const PYTHON_SERVERS = ["ty", "ruff"];
const ENVIRONMENTS = [".venv", "venv"].flatMap((name) => [`${name}/bin`, `${name}/Scripts`]);

/** `file` is absolute. The server that is installed nearest to it wins. */
export function serverFor(file: string, config: Config): Server | undefined {
  const { enabled, commands } = config.settings.languageServers;
  if (enabled === false) return undefined;
  const at = (root: string, found: Found | undefined) => {
    const isTrusted = enabled ?? config.project.some(({ path, trusted }) => trusted && isInside(path, root));
    return found && { ...found, root, isTrusted };
  };
  const chosen = commands?.[extname(file).toLowerCase()];
  if (chosen?.[0]) return at(config.cwd, { name: chosen[0], argv: chosen, protocol: "lsp" });

  const grammar = grammarOf(file);
  const installedIn = grammar === "python" ? pythonServer : /script|tsx/.test(grammar ?? "") && scriptServer;
  if (!installedIn) return undefined;
  for (const folder of foldersDownTo(dirname(file), config.root).reverse()) {
    const server = at(folder, installedIn(folder));
    if (server) return server;
  }
  const onPath = (name: string) => findOutsideProject(config, name);
  return grammar === "python" ? at(config.cwd, pythonProgram(onPath)) : undefined;
}

function scriptServer(folder: string): Found | undefined {
  const old = packageScript(folder, "typescript/lib/tsserver.js", "--disableAutomaticTypingAcquisition");
  if (old) return { name: "TypeScript", argv: old, protocol: "tsserver" };
  const argv = packageScript(folder, "typescript/bin/tsc", "--lsp", "--stdio");
  return argv && { name: "TypeScript", argv, protocol: "lsp" };
}

function pythonServer(folder: string): Found | undefined {
  // Only npm's pyright: the one from PyPI is a wrapper that downloads what it lacks.
  const argv = packageScript(folder, "pyright/langserver.index.js", "--stdio");
  if (argv) return { name: "pyright", argv, protocol: "lsp" };
  const inEnvironment = (name: string) =>
    ENVIRONMENTS.map((bin) => findProgram(name, { PATH: join(folder, bin) })).find(Boolean);
  return pythonProgram(inEnvironment);
}

function pythonProgram(find: (name: string) => string | undefined): Found | undefined {
  for (const name of PYTHON_SERVERS) {
    const program = find(name);
    if (program) return { name, argv: [program, "server"], protocol: "lsp" };
  }
  return undefined;
}

function packageScript(folder: string, script: string, ...args: string[]): string[] | undefined {
  const path = join(folder, "node_modules", script);
  return existsSync(path) ? ["node", path, ...args] : undefined;
}
