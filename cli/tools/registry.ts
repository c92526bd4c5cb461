import type { Tool } from "../../shared/agent/tool.ts";
import { fileTools } from "../../shared/files/tools.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { toolMeant } from "../config/tool-names.ts";
import { ProcessTrees } from "../system/process/process-tree.ts";
import { findShell } from "../system/process/shell.ts";
import { definitionsOf } from "../workspace/code/definitions.ts";
import { Jobs, type JobsHost } from "../workspace/jobs.ts";
import { bashTool } from "./bash.ts";
import { CommandOutputs } from "./command-output.ts";
import { describeImageTool } from "./describe-image.ts";
import { fetchUrlTool } from "./fetch-url.ts";
import { globTool } from "./glob.ts";
import { grepTool } from "./grep.ts";
import type { ToolHost } from "./host.ts";
import { jobTool } from "./job.ts";
import { webSearchTool } from "./web-search.ts";

/** The built-in tools, in the order that the model sees. A new tool is one file and one line here. */
export const TOOLS: ((host: ToolHost) => Tool | Tool[])[] = [
  bashTool,
  ({ workspace, outputs, limits }) => fileTools(outputs.over(workspace), limits, definitionsOf),
  globTool,
  grepTool,
  describeImageTool,
  fetchUrlTool,
  webSearchTool,
  jobTool,
];

/** The tools that a session has only when it needs them. A rule may name them all the same. */
const OCCASIONAL =
  `generate_image read_part read_instructions use_skill search_memories delegate llm compact embed
  find_mcp_tools call_mcp_tool ask_user mark_done`.split(/\s+/);

interface ToolboxOptions
  extends Omit<ToolHost, "limits" | "shell" | "trees" | "outputs" | "jobs">,
    JobsHost {}

export interface Toolbox {
  tools: Tool[];
  shellName: string;
  jobs: Jobs;
  /** Whether a name in a user's file, or its pattern, can stand for a tool of this session. */
  knows(name: string): boolean;
  /** Ends the processes that commands left in the background. */
  close(): Promise<void>;
}

export function createToolbox(options: ToolboxOptions): Toolbox {
  const { config, redact, notify } = options;
  const host = {
    ...options,
    limits: {
      redact,
      get maxFileBytes() {
        return config.settings.limits.maxFileBytes;
      },
      get maxOutputChars() {
        return config.settings.limits.maxOutputChars;
      },
    },
    shell: findShell(config.env),
    trees: new ProcessTrees(),
    outputs: new CommandOutputs(),
    jobs: new Jobs(options),
  };
  const tools = TOOLS.flatMap((create) => create(host));
  const known = [...tools.map(({ name }) => name), ...OCCASIONAL];
  const knows = (name: string) =>
    known.includes(toolMeant(name)) || /\*|^mcp__\d+_.+__./.test(toolMeant(name));
  const unknown = namesInRules(config)
    .filter((name) => !knows(name))
    .join(", ");
  if (unknown)
    notify("warning", `A rule or hook has no effect, since no tool is named ${oneLine(unknown, 200)}.`);
  const { shell, jobs, trees } = host;
  return { tools, knows, shellName: shell.name, jobs, close: () => jobs.close().then(() => trees.close()) };
}

function namesInRules({ settings: { permissions, hooks } }: Config): string[] {
  const inRules = [permissions.allow, permissions.deny].flatMap((rules = []) =>
    rules.map((rule) => rule.replace(/:.*/s, "")),
  );
  const inHooks = Object.values(hooks).flatMap((list = []) => list.flatMap(({ tools = [] }) => tools));
  return [...new Set([...inRules, ...inHooks])];
}
