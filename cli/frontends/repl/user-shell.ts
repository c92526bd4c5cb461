import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Config } from "../../config/config.ts";

const WINDOWS = process.platform === "win32";

/** Runs one line in the user's own shell, or without one opens that shell, on this terminal. Resolves to how it failed, if it did. */
export async function runUserShell({ cwd, env }: Config, command?: string): Promise<string | undefined> {
  // By its full path, since Windows would look for a bare name in the project first.
  const shell = env.SHELL || (WINDOWS ? `${env.SystemRoot ?? "C:\\Windows"}\\System32\\cmd.exe` : "/bin/sh");
  const options = { cwd, env, stdio: "inherit" } as const;
  const child = command ? spawn(command, { ...options, shell }) : spawn(shell, options);
  const hangUp = () => child.kill(WINDOWS ? "SIGTERM" : "SIGHUP");
  process.on("exit", hangUp);
  const [code, signal] = await once(child, "exit").finally(() => process.off("exit", hangUp));
  return signal ? `ended by ${signal}` : code ? `exit code ${code}` : undefined;
}
