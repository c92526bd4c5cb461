import type { Attachment } from "../../shared/agent/events.ts";
import type { Tool, ToolContext } from "../../shared/agent/tool.ts";

export type ToolFilter = (toolName: string) => boolean;

export interface SubAgentRun {
  name: string;
  systemPrompt: string;
  task: string;
  model?: string;
  /** Narrows the tools that the parent has, and never adds to them. */
  allows: ToolFilter;
}

/** What a session lends to extensions, which never import it. */
export interface ExtensionHost {
  /** Resolves to the sub-agent's answer. Its calls pass the parent's guard, and the host bounds the depth. */
  runSubAgent(run: SubAgentRun, context: ToolContext): Promise<string>;
  /** Compacts the conversation before its next request. */
  requestCompaction(): void;
  /** A mentioned file, read within the workspace and the read rules. Undefined when there is no such file. */
  readMention(path: string): Promise<Attachment | undefined>;
  embed?(texts: readonly string[], signal: AbortSignal): Promise<number[][]>;
}

export interface ExpandedPrompt {
  text: string;
  /** Mentioned files and activated skills. */
  attachments: Attachment[];
  /** Set by `@agent task`: the turn runs as this sub-agent. */
  agent?: Omit<SubAgentRun, "task">;
}

export interface Named {
  name: string;
  description: string;
}

/** What `.agents/` and MCP servers add to a session. */
export interface Extensions {
  /** `system-prompt.md`. */
  systemPrompt?: string;
  /**
   * Standing instructions and extra tools, sized for a request of `budget` tokens. Stable for a given budget.
   * `allows` is a sub-agent's filter. The tools returned obey it already, and must not be filtered again.
   */
  offer(budget: number, allows?: ToolFilter): { instructions: string; tools: Tool[] };
  /** Resolves `@path`, `@skill`, `@agent` and `/command`. Anything else stays text. */
  expand(prompt: string): Promise<ExpandedPrompt>;
  commands: readonly Named[];
  agents: readonly Named[];
  skills: readonly Named[];
  close(): Promise<void>;
}
