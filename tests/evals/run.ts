// `npm run eval`: see docs/evaluation.md.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError, Option } from "commander";
import { readText } from "../../cli/system/files.ts";
import { installAgents } from "../support/agent-clis.ts";
import { CONTEXT_TOKENS, MODEL, startLlamaServer } from "../support/llama-server.ts";
import { writeFiles } from "../support/machine.ts";
import { AGENTS } from "./agents.ts";
import { attempt } from "./attempt.ts";
import { quixBugsTasks, SETS } from "./quixbugs.ts";
import { TASKS, type Task } from "./tasks.ts";

const DEFAULT_OUT = fileURLToPath(new URL("../../.cache/eval", import.meta.url));
/** The test model can ramble for minutes, and no task needs a longer reply. */
const TEST_MODEL_MAX_REPLY = 512;

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

const program = new Command("npm run eval --")
  .argument("[flags...]", "after --, polycode's own flags, such as --local or --provider groq")
  .addOption(new Option("--agent <names...>").choices(Object.keys(AGENTS)).default(["polycode"]))
  .option("--quixbugs <clone>", "take the tasks from this clone of jkoppel/QuixBugs")
  .addOption(new Option("--set <name>", "of QuixBugs").choices(Object.keys(SETS)).default("held-out"))
  .option("--task <names...>", "only these")
  .addOption(
    new Option("--serve", "start llama.cpp's server on the test model").conflicts(["baseUrl", "model"]),
  )
  .option("--base-url <url>", "a Chat Completions server; its key is read from EVAL_API_KEY")
  .option("--model <id>", "that server's model")
  .option("--context <tokens>", "that model's context window", count, CONTEXT_TOKENS)
  .option("--max-reply <tokens>", "for one reply from that server", count)
  .option("--max-steps <n>", "model replies for one task", count, 10)
  .option("--timeout <seconds>", "for one task", count, 1800)
  .option("--out <folder>", "for each task's result and transcript", DEFAULT_OUT)
  .option("--resume", "keep the results that are already in that folder")
  .parse();
const options = program.opts();

if (Boolean(options.baseUrl) !== Boolean(options.model)) program.error("--base-url and --model go together.");
if (options.agent.some((name) => name !== "polycode") && !options.serve && !options.baseUrl)
  program.error("pi and ceiling need --serve or --base-url.");
if (options.agent.includes("ceiling") && !options.quixbugs) program.error("ceiling needs --quixbugs.");
if (options.agent.includes("pi")) installAgents();

const offered = options.quixbugs ? quixBugsTasks(options.quixbugs, options.set) : TASKS;
const tasks = offered.filter(({ name }) => options.task?.includes(name) ?? true);
if (tasks.length < (options.task?.length ?? 1))
  program.error(`The tasks are: ${offered.map(({ name }) => name).join(", ")}.`);

const llama = options.serve && (await startLlamaServer());
const upstream = llama
  ? { url: llama.url, model: MODEL, maxReply: options.maxReply ?? TEST_MODEL_MAX_REPLY }
  : {
      url: options.baseUrl?.replace(/\/$/, ""),
      model: options.model,
      key: process.env.EVAL_API_KEY,
      maxReply: options.maxReply,
    };
const interrupt = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupt.abort());

/** Each result is saved as it comes, as a run on a CPU takes long enough to be interrupted. */
async function resultOf(agent: string, task: Task) {
  const name = join(agent, task.name);
  const saved = options.resume && readText(join(options.out, `${name}.json`));
  if (saved) return JSON.parse(saved);

  const { log, ...result } = await attempt(AGENTS[agent], task, {
    server: upstream.url && { ...upstream, contextWindow: options.context },
    flags: agent === "polycode" ? program.args : [],
    maxSteps: options.maxSteps,
    timeoutMs: options.timeout * 1000,
    signal: interrupt.signal,
  });
  writeFiles(options.out, { [`${name}.log`]: log });
  // A wrong route or key is no result.
  if (result.steps.length === 0 && !result.timedOut)
    program.error(
      `${agent} got no reply from the model. See ${join(options.out, name)}.log, which ends:\n${log.slice(-500)}`,
    );
  writeFiles(options.out, { [`${name}.json`]: JSON.stringify(result) });
  return result;
}

const row = (...cells) => console.log(`| ${cells.map((cell) => cell.toLocaleString("en")).join(" | ")} |`);
const heading = (...names) => console.log(`\n| ${names.join(" | ")} |\n${"|---".repeat(names.length)}|`);
const sum = (steps, field) => steps.reduce((total, step) => total + step[field], 0);
const costs = (steps) => [steps.length, sum(steps, "input"), sum(steps, "output")];
const COSTS = ["Steps", "Input tokens", "Output tokens"];

const totals = [];
heading("Agent", "Task", "Result", ...COSTS);
// One agent at a time, so that a server's prompt cache keeps that agent's prefix.
for (const agent of options.agent) {
  const results = [];
  for (const task of tasks) {
    const result = await resultOf(agent, task);
    row(
      agent,
      task.name,
      result.passed ? "pass" : result.timedOut ? "timeout" : "fail",
      ...costs(result.steps),
    );
    results.push(result);
  }
  const passed = results.filter((result) => result.passed).length;
  const rate = `${passed} of ${tasks.length} (${Math.round((100 * passed) / tasks.length)}%)`;
  totals.push([agent, rate, ...costs(results.flatMap(({ steps }) => steps))]);
}
heading("Agent", "Passed", ...COSTS);
for (const total of totals) row(...total);
llama?.close();
