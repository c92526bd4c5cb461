import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { onTestFinished, vi } from "vitest";
import { dayFiles, historyPath } from "../../cli/history/log-files.ts";
import { openSessionLog } from "../../cli/history/session-log.ts";
import { redact } from "../../shared/secrets.ts";
import { tempDir, writeFiles } from "./machine.ts";
import { prompt, reply, turnEnd } from "./recorded-events.ts";

/** A home with no history yet, and a working folder. */
export function place(files = {}) {
  const root = tempDir();
  const cwd = join(root, "project");
  mkdirSync(cwd);
  writeFiles(cwd, files);
  return { home: join(root, "home"), cwd };
}

/** Logs events in a new session, or in `resume`, and returns its id. */
export function record({ home, cwd }, events, resume?) {
  const log = openSessionLog({ home, cwd, resume, redact });
  for (const event of events) log.append(event);
  log.close();
  return log.id;
}

export function turn(question, answer = "ok") {
  return [prompt(question), reply(answer), turnEnd(answer)];
}

export function newestFile(home) {
  return historyPath(home, dayFiles(home).at(-1) ?? "");
}

export function linesOf(path) {
  return readFileSync(path, "utf8").split("\n").slice(0, -1);
}

export function rowsOf(home) {
  return dayFiles(home).flatMap((file) => linesOf(historyPath(home, file)).map((line) => JSON.parse(line)));
}

export function editLines(path, edit) {
  writeFileSync(
    path,
    edit(linesOf(path))
      .map((line) => `${line}\n`)
      .join(""),
  );
}

/** Stops the clock at noon of a day in January, until the test ends. */
export function onDay(day) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2030, 0, day, 12) });
  onTestFinished(() => void vi.useRealTimers());
}

/** Bundles a script that imports from the repository's root, and returns a function that starts it. */
export function script(source) {
  const outfile = join(tempDir(), "script.cjs");
  const resolveDir = fileURLToPath(new URL("../..", import.meta.url));
  buildSync({ stdin: { contents: source, resolveDir }, bundle: true, platform: "node", outfile });
  return (...args) => {
    const child = spawn(process.execPath, [outfile, ...args], {
      env: {},
      stdio: ["pipe", "pipe", "inherit"],
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    let stdout = "";
    child.stdout.on("data", (chunk) => (stdout += chunk));
    return {
      child,
      started: new Promise((resolve) => child.stdout.once("data", resolve)),
      done: new Promise<{ code; stdout }>((resolve) =>
        child.on("close", (code) => resolve({ code, stdout })),
      ),
    };
  };
}
