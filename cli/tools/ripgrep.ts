import { spawn } from "node:child_process";
import type { Config } from "../config/config.ts";
import { repositoryRoot } from "../system/file-tree.ts";
import { commandEnv } from "../system/process/command-env.ts";
import { ripgrepPath } from "../system/runtime.ts";

const TIMEOUT_SECONDS = 60;

/** For a second look at a path that the model named outright. Packages below it stay out. */
export const IGNORED_TOO = ["--no-ignore", "--glob=!node_modules"];

/**
 * Runs ripgrep and yields its output in batches of records. Leaving the loop stops it.
 * A file that cannot be read is skipped; a pattern that cannot be used throws a SyntaxError.
 */
export async function* ripgrep(
  { cwd, env }: Pick<Config, "cwd" | "env">,
  args: string[],
  separator: string,
  signal: AbortSignal,
  /** What the path `-` stands for. */
  input?: string,
): AsyncGenerator<string[]> {
  signal.throwIfAborted();
  const common = ["--no-config", "--no-messages", "--hidden", "--glob=!.git", "--null", "--path-separator=/"];
  // Inside a repository this flag would also apply the .gitignore files above its root.
  if (!repositoryRoot(cwd)) common.push("--no-require-git");
  const child = spawn(ripgrepPath(), [...common, ...args], {
    cwd,
    env: commandEnv(env),
    signal,
    stdio: "pipe",
    timeout: TIMEOUT_SECONDS * 1000,
    windowsHide: true,
  });
  // It stops reading when it has been told to end.
  child.stdin.on("error", () => {}).end(input);
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(0, 1000);
  });
  const ended = new Promise<Error | number | null>((resolve) =>
    child.on("error", resolve).on("close", resolve),
  );
  try {
    let unfinished = "";
    for await (const chunk of child.stdout.setEncoding("utf8")) {
      const records = (unfinished + chunk).split(separator);
      unfinished = records.pop() ?? "";
      yield records;
    }
    const end = await ended;
    signal.throwIfAborted();
    if (end instanceof Error) throw end;
    if (end === null) throw new Error(`The search took over ${TIMEOUT_SECONDS} s. Search a smaller folder.`);
    if (end === 2 && /regex|pattern|literal/.test(complaint)) throw new SyntaxError(complaint.trim());
  } finally {
    child.kill();
  }
}
