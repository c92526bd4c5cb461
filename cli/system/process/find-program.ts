import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Env } from "../../config/config.ts";

/**
 * Looks only in PATH's absolute folders, so that a cloned project cannot supply the program. Given a bare name,
 * Windows would look in the working folder first.
 */
export function findProgram(name: string, env: Env, platform = process.platform): string | undefined {
  const needsEnding = platform === "win32" && !/\.(?:exe|cmd|bat)$/i.test(name);
  const endings = needsEnding ? [".exe", ".cmd", ".bat"] : [""];
  return (env.PATH ?? env.Path ?? "")
    .split(delimiter)
    .filter(isAbsolute)
    .flatMap((folder) => endings.map((ending) => join(folder, name + ending)))
    .find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
