import { existsSync } from "node:fs";
import { win32 } from "node:path";
import type { Env } from "../../config/config.ts";
import { findProgram } from "./find-program.ts";

export interface Shell {
  /** For the prompt, so that the model writes the right syntax. */
  name: string;
  argv(command: string): string[];
  /** Joins output and errors in order. Goes before everything else, a sandbox included. */
  launcher: string[];
}

/**
 * Node gives a child sockets, on which `> /dev/stderr` fails, and two of them, which lose the order of output and
 * errors. This puts both on one real pipe. A second bash runs the command, so that its `wait` does not see `cat`.
 */
const ONE_PIPE = 'exec > >(command -p cat) 2>&1; "$@"; exit';

/** bash where there is one; else sh, or PowerShell on Windows. */
export function findShell(env: Env, platform = process.platform, exists = existsSync): Shell {
  if (platform === "win32") return windowsShell(env, exists);
  const bash = exists("/bin/bash") ? "/bin/bash" : findProgram("bash", env, platform);
  if (!bash) return { name: "sh", argv: (command) => ["/bin/sh", "-c", command], launcher: [] };
  return {
    name: "bash",
    argv: (command) => [bash, "--norc", "-c", command],
    launcher: [bash, "--norc", "-c", ONE_PIPE, "bash"],
  };
}

function windowsShell(env: Env, exists: (path: string) => boolean): Shell {
  const variable = (name: string) =>
    Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1] ?? "";
  // The bash.exe on PATH is often WSL's, which sees another file system, so look beside Git.
  const gitFolders = variable("PATH")
    .split(";")
    .filter((folder) => /git[\\/]cmd[\\/]?$/i.test(folder));
  const bash = [...gitFolders, win32.join(variable("PROGRAMFILES"), "Git", "cmd")]
    .map((folder) => win32.join(folder, "..", "bin", "bash.exe"))
    .find((path) => win32.isAbsolute(path) && exists(path));
  if (bash)
    return { name: "Git Bash", argv: (command) => [bash, "-c", mapNul(command, "/dev/null")], launcher: [] };

  const powershell = win32.join(variable("SYSTEMROOT"), "System32/WindowsPowerShell/v1.0/powershell.exe");
  const utf8 = "[Console]::OutputEncoding = [Text.Encoding]::UTF8;";
  return {
    name: "PowerShell",
    argv: (command) => [
      powershell,
      "-NoProfile",
      "-NonInteractive",
      "-Command",
      utf8 + mapNul(command, "$null"),
    ],
    launcher: [],
  };
}

/** Outside cmd.exe, `>nul` makes a file that Explorer cannot delete. Quoted text is left alone. */
function mapNul(command: string, nullDevice: string): string {
  return command.replace(/'[^']*'|"(?:\\.|[^"\\])*"|(>\s*)nul(?![^\s;&|)])/gi, (match, redirect?: string) =>
    redirect ? redirect + nullDevice : match,
  );
}
