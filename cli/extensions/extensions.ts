import type { Attachment, Notify } from "../../shared/agent/events.ts";
import type { ExpandedPrompt } from "../../shared/agent/options.ts";
import type { Tool } from "../../shared/agent/tool.ts";
import type { FilePart, FileView } from "../../shared/files/view.ts";
import type { Config } from "../config/config.ts";
import type { Embedder } from "../providers/provider.ts";

export type ToolFilter = (toolName: string) => boolean;

/** What a session lends to extensions, which never import it. */
export interface ExtensionHost {
  /** A mentioned file, read within the workspace and the read rules. Undefined when there is no such file. */
  readMention(path: string): Promise<Attachment | undefined>;
  /** What `read_file` would show of it in `room` tokens. */
  viewMention(part: FilePart, room: number): Promise<(FileView & Attachment) | undefined>;
  /** Hides every secret that the session knows of. */
  redact(text: string): string;
  /** Whether the session has a tool of this name, or may come to have it. */
  hasTool(name: string): boolean;
  /** That of the route in use, so it is to be read at each use. */
  readonly embed?: Embedder;
}

export interface LoadOptions {
  config: Config;
  host: ExtensionHost;
  notify: Notify;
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
  /** Resolves `@path`, `@skill`, `@agent`, `@server:resource` and `/command`. Anything else stays text. */
  expand(prompt: string, findRoom?: () => Promise<number>): Promise<ExpandedPrompt>;
  /** The instructions of the folders between the working folder and this path, the most general first. */
  guidesFor(path: string): Promise<Attachment[]>;
  commands: readonly Named[];
  agents: readonly Named[];
  skills: readonly Named[];
  /** Those that MCP servers list, each named as it is mentioned. */
  resources: readonly Named[];
  close(): Promise<void>;
}
