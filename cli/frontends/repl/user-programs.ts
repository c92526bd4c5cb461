// The user's own shell and editor. They get the terminal, and no rule or sandbox applies to them.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { UsageError } from "../../../shared/errors.ts";
import type { Config, Env } from "../../config/config.ts";
import { decodeUtf8 } from "../../system/files.ts";
import { findShell } from "../../system/process/shell.ts";

const WINDOWS = process.platform === "win32";
/** A process that was left in the background may hold the output open for ever. */
const LAST_OUTPUT_MS = 1_000;

/** By its full path, since Windows would look for a bare name in the project first. */
const inSystem32 = (env: Env, program: string) => `${env.SystemRoot ?? "C:\\Windows"}\\System32\\${program}`;
const shellOf = (env: Env) => env.SHELL || (WINDOWS ? inSystem32(env, "cmd.exe") : "/bin/sh");

/** Resolves to how it failed, if it did. */
async function failureOf(child: ChildProcess): Promise<string | undefined> {
  const hangUp = () => child.kill(WINDOWS ? "SIGTERM" : "SIGHUP");
  process.on("exit", hangUp);
  const [code, signal] = await once(child, "exit").finally(() => process.off("exit", hangUp));
  return signal ? `ended by ${signal}` : code ? `exit code ${code}` : undefined;
}

export function runCommand({ cwd, env }: Config, command: string): Promise<string | undefined> {
  return failureOf(spawn(command, { cwd, env, stdio: "inherit", shell: shellOf(env) }));
}

/** Opens the shell, after running any lines that were typed ahead for it. */
export async function runShell(config: Config, typedAhead: string): Promise<void> {
  const { cwd, env } = config;
  const shell = shellOf(env);
  if (typedAhead)
    await runCommand({ ...config, env: { ...env, SHELL: shell } }, `${typedAhead}\nexec "$SHELL"`);
  else await failureOf(spawn(shell, { cwd, env, stdio: "inherit" }));
}

/** Like `runCommand`, but its output and errors go to `onOutput`, in their order. */
export async function runCaptured(
  { cwd, env }: Config,
  command: string,
  onOutput: (text: string) => void,
): Promise<string | undefined> {
  const [launcher, ...args] = findShell(env).launcher;
  const shell = shellOf(env);
  const child = launcher
    ? spawn(launcher, [...args, shell, "-c", command], { cwd, env, stdio: ["inherit", "pipe", "pipe"] })
    : spawn(command, { cwd, env, stdio: ["inherit", "pipe", "pipe"], shell });
  const streams = [child.stdout, child.stderr];
  for (const stream of streams) stream.setEncoding("utf8").on("data", onOutput);
  const closed = new Promise((resolve) => child.once("close", resolve));
  const failure = await failureOf(child);
  await Promise.race([closed, sleep(LAST_OUTPUT_MS, null, { ref: false })]);
  for (const stream of streams) stream.destroy();
  return failure;
}

/** The text as the user's editor saved it. */
export async function editText(config: Config, text: string): Promise<string> {
  const { env } = config;
  const editor = env.VISUAL || env.EDITOR || (WINDOWS ? inSystem32(env, "notepad.exe") : "vi");
  const folder = await mkdtemp(join(tmpdir(), "polycode-"));
  const file = join(folder, "message.md");
  await writeFile(file, text, { mode: 0o600 });
  // The variable may hold arguments, as in `code --wait`.
  const command = `${editor} "${WINDOWS ? "%POLYCODE_DRAFT%" : "$POLYCODE_DRAFT"}"`;
  const options = {
    cwd: config.cwd,
    env: { ...env, POLYCODE_DRAFT: file },
    stdio: "inherit",
    shell: true,
  } as const;
  const failure = await failureOf(spawn(command, options));
  // If the file cannot be read, it stays, and the message says where.
  const saved = failure ? undefined : decodeUtf8(await readFile(file), file);
  await rm(folder, { recursive: true, force: true });
  if (saved === undefined)
    throw new UsageError(
      `The draft is unchanged: ${editor} failed (${failure}). EDITOR names the editor to use.`,
    );
  return saved.replaceAll("\r\n", "\n").trimEnd();
}
