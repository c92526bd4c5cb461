import { stripVTControlCharacters } from "node:util";
import spawn from "cross-spawn";
import { UsageError } from "../../shared/errors.ts";
import type { JsonObject } from "../../shared/json.ts";
import type { Env } from "../config/config.ts";
import { findProgram } from "../system/process/find-program.ts";
import { OWN_TREE, ProcessTrees } from "../system/process/process-tree.ts";
import type { AgentName, Launch } from "./driver.ts";
import { onRecords } from "./records.ts";

export type Program = Exclude<AgentName, "polycode">;

interface Package {
  name: string;
  /** The version that its driver is tested with. */
  tested: string;
  /** An earlier one starts as if all were well, and never says that its turn is over. */
  oldest?: string;
  /** Set where it needs a newer Node than polycode does. */
  node?: string;
}

export const PACKAGES: Record<Program, Package> = {
  claude: { name: "@anthropic-ai/claude-code", tested: "2.1.358" },
  codex: { name: "@openai/codex", tested: "0.177.3" },
  kimi: { name: "@moonshot-ai/kimi-code", tested: "2.1.0", node: "22.19" },
  pi: { name: "@earendil-works/pi-coding-agent", tested: "1.10.0", oldest: "0.80.4", node: "22.19" },
};

const KEPT_OUTPUT_CHARS = 2000;
/** How long output is still read after the exit, when a background child holds the pipe open. */
const DRAIN_MS = 500;

export function installCommand(program: Program): string {
  const { name, node } = PACKAGES[program];
  return `npm install -g ${name}${node ? ` (it needs Node ${node} or newer)` : ""}`;
}

export function requireProgram(name: Program, env: Env): string {
  const path = findProgram(name, env);
  if (path) return path;
  throw new UsageError(`${name} is not on your PATH. Install it with: ${installCommand(name)}`);
}

/** `[flag, value]`, or nothing without a value. */
export function option(flag: string, value: string | undefined): string[] {
  return value === undefined ? [] : [flag, value];
}

export interface Exit {
  ok: boolean;
  /** The end of what it printed. */
  stdout: string;
  stderr: string;
  /** For a driver that did not get what it waited for: the exit status and the end of stderr. */
  failure: Error;
}

export interface AgentProcess {
  send(record: JsonObject): void;
  /** Sends the record with an `id`, and resolves to the reply that bears it; undefined if the agent exits first. */
  request(record: JsonObject): Promise<JsonObject | undefined>;
  endInput(): void;
  /** Settles once the whole process tree is gone. Rejects with the signal's reason if that ended it. */
  exited: Promise<Exit>;
}

/** Starts an agent that speaks JSON Lines. It does not outlive this process, however that ends. */
export function startAgent(
  program: Program,
  args: string[],
  { cwd, env, signal, onLine }: Launch,
  onEvent?: (event: JsonObject) => void,
): AgentProcess {
  signal.throwIfAborted();
  const child = spawn(requireProgram(program, env), args, { ...OWN_TREE, cwd, env: { ...env, PWD: cwd } });
  const trees = new ProcessTrees();
  if (child.pid) trees.add(child.pid);
  const stop = () => void trees.close();
  signal.addEventListener("abort", stop);

  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const)
    child[name]?.on("data", (chunk: Buffer) => {
      output[name] = (output[name] + chunk).slice(-KEPT_OUTPUT_CHARS);
    });

  const replies = new Map<unknown, (reply?: JsonObject) => void>();
  if (child.stdout)
    onRecords(child.stdout, (event, line) => {
      onLine?.(line);
      onEvent?.(event);
      replies.get(event.id)?.(event);
    });

  // An agent that has stopped reading says why by its exit.
  child.stdin?.on("error", () => {});
  const send = (record: JsonObject) => void child.stdin?.write(`${JSON.stringify(record)}\n`);

  const status = new Promise<number | string | null>((resolve) => {
    child.on("error", (error) => resolve(error.message));
    child.on("close", (code, killedBy) => resolve(killedBy ?? code));
    child.on("exit", (code, killedBy) => {
      setTimeout(() => setImmediate(resolve, killedBy ?? code), DRAIN_MS).unref();
    });
  });

  const exited = status.then(async (status) => {
    signal.removeEventListener("abort", stop);
    for (const pipe of child.stdio) pipe?.destroy();
    await trees.close();
    signal.throwIfAborted();
    const reason = stripVTControlCharacters(output.stderr).trim() || "it gave no reason.";
    const failure = new Error(`${program} stopped (${status}): ${reason}`);
    return { ok: status === 0, ...output, failure };
  });
  const noReply = exited.then(
    () => undefined,
    () => undefined,
  );

  return {
    send,
    request(record) {
      const id = `polycode-${replies.size + 1}`;
      const reply = new Promise<JsonObject | undefined>((resolve) => replies.set(id, resolve));
      send({ id, ...record });
      return Promise.race([reply, noReply]);
    },
    endInput: () => void child.stdin?.end(),
    exited,
  };
}

/** Runs an agent that takes no input, and resolves to the end of what it printed. */
export async function runAgent(...how: Parameters<typeof startAgent>): Promise<string> {
  const agent = startAgent(...how);
  agent.endInput();
  const { ok, stdout, failure } = await agent.exited;
  if (!ok) throw failure;
  return stdout;
}
