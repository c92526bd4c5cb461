import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runProcess } from "../../cli/system/process/run-process.ts";
import { tryParseJson } from "../../shared/json.ts";
import { writeFiles } from "../support/machine.ts";
import type { Agent, Server, Step } from "./agents.ts";
import { INNER_URL, sandboxed, sandboxedWithModel, type Upstream } from "./sandbox.ts";
import type { Task } from "./tasks.ts";

const CHECK_TIMEOUT_MS = 60_000;

export interface Conditions {
  maxSteps: number;
  timeoutMs: number;
  /** With a server, the agent runs in a sandbox. Without one it runs as the user's own polycode would. */
  server?: Server & Upstream;
  flags: string[];
  signal: AbortSignal;
}

/** Gives an agent one task in a new folder, then runs the task's check on whatever it left. */
export async function attempt(agent: Agent, task: Task, conditions: Conditions) {
  const root = mkdtempSync(join(tmpdir(), "polycode-eval-"));
  try {
    for (const folder of ["project", "home"]) mkdirSync(join(root, folder));
    writeFiles(join(root, "project"), task.files);
    const work = await runAgent(agent, task.prompt, root, conditions);

    writeFiles(join(root, "project"), task.restored ?? {});
    const check = ["sh", "-c", task.check];
    const ANSWER = work.steps.at(-1)?.text ?? "";
    const { code } = await runProcess(conditions.server ? sandboxed(root, check, { ANSWER }) : check, {
      cwd: join(root, "project"),
      env: { PATH: process.env.PATH, ANSWER },
      timeoutMs: CHECK_TIMEOUT_MS,
      signal: conditions.signal,
      onOutput() {},
    });
    return { passed: code === 0, ...work };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

async function runAgent(agent: Agent, prompt: string, root: string, conditions: Conditions) {
  const { server, flags, maxSteps, timeoutMs, signal } = conditions;
  const command = [...agent.command(prompt, server?.model), ...flags];
  const outOfSteps = new AbortController();
  let requests = 0;
  // Stopped when it asks once too often, so that the last reply's calls are carried out.
  const admit = () => ++requests <= maxSteps || void outOfSteps.abort();
  const sandbox = server && (await sandboxedWithModel(root, command, server, admit));
  for (const [path, content] of Object.entries(server ? agent.homeFiles({ ...server, url: INNER_URL }) : {}))
    writeFiles(join(root, "home"), { [path]: JSON.stringify(content) });

  const steps: Step[] = [];
  const output = { stdout: "", stderr: "" };
  let read = 0;
  const { stopped } = await runProcess(sandbox?.command ?? command, {
    cwd: join(root, "project"),
    env: process.env,
    timeoutMs,
    signal: AbortSignal.any([signal, outOfSteps.signal]),
    onOutput(text, stream) {
      output[stream] += text;
      const end = output.stdout.lastIndexOf("\n") + 1;
      for (const line of output.stdout.slice(read, end).split("\n")) {
        const step = agent.stepOf(tryParseJson(line) ?? {});
        if (step && steps.push(step) > maxSteps) outOfSteps.abort();
      }
      read = end;
    },
  }).finally(sandbox?.close);
  signal.throwIfAborted();
  return { steps, timedOut: stopped === "timeout", log: output.stdout + output.stderr };
}
