import type { Window } from "../../shared/agent/agent.ts";
import type { AgentEvent, RecordedEvent, TurnResult } from "../../shared/agent/events.ts";
import type { TurnOptions as AgentTurnOptions } from "../../shared/agent/options.ts";
import type { Plan } from "../../shared/agent/plan.ts";
import type { Effect } from "../../shared/agent/tool.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import type { JsonObject } from "../../shared/json.ts";
import type { Config, Env } from "../config/config.ts";
import type { Flags, RouteFlags } from "../config/flags.ts";
import type { PermissionMode } from "../config/settings.ts";
import type { AskTrust } from "../config/trust.ts";
import type { Extensions } from "../extensions/extensions.ts";
import type { Approver } from "../safety/approval.ts";
import type { Jobs } from "../workspace/jobs.ts";

export interface SessionFlags extends Flags {
  /** A session's id, or true for the newest one in this folder. */
  resume?: string | true;
  /** False stores nothing about the conversation. */
  persist?: boolean;
  /** Added to the system prompt, and not stored. */
  instructions?: string;
}

/** Where a session works, and how it was asked to. */
export interface SessionRequest {
  cwd: string;
  env: Env;
  flags: SessionFlags;
  /** For a new session. By default it makes one up. */
  id?: string;
  /** MCP servers of the frontend's own, written as in `settings.json`. */
  mcpServers?: JsonObject;
}

/** What the model asks while it plans. The answer need not be one of the options. */
export interface Question {
  text: string;
  options: string[];
}

/** Shows a session's events, and answers those of its questions that it can. */
export interface Frontend {
  onEvent(event: AgentEvent): void;
  /** Without it, a call that needs approval is denied. */
  approve?: Approver;
  /** Without it, the model cannot ask. Resolves to undefined when the user gives no answer. */
  ask?(question: Question, signal: AbortSignal): Promise<string | undefined>;
  /** Without it, a project that has not been trusted stays untrusted. */
  askTrust?: AskTrust;
  /** Resolves once the user has saved a way to reach a model. Without it, having none is a `NoRoute`. */
  askRoute?(config: Config): Promise<void>;
  /** Stands between the file tools and the disk, as an editor with unsaved changes does. */
  files?(disk: Workspace): Workspace;
}

export type TurnOptions = Omit<AgentTurnOptions, "turnId">;

/** The object of `--output-format json`. */
export interface RunResult extends TurnResult {
  session_id: string;
  persisted: boolean;
  /** There is a sandbox, and no command of this turn ran outside it. */
  sandboxed: boolean;
  /** Those of this turn, and in a first turn those of the opening too. */
  warnings: string[];
}

/** One conversation: what frontends and the package API hold. */
export interface Session {
  readonly id: string;
  readonly route: { provider: string; model: string; source: string };
  /** False under `--no-persist`. */
  readonly persists: boolean;
  readonly config: Config;
  /** What a resumed session held when it was opened. */
  readonly past: readonly RecordedEvent[];
  readonly extensions: Pick<Extensions, "commands" | "agents" | "skills" | "resources">;
  mode: PermissionMode;
  readonly jobs: Pick<Jobs, "all" | "running" | "find">;
  /** The plan that was last accepted. */
  readonly plan: Plan | undefined;
  /** In plan mode, the plan in the last answer. */
  readonly proposedPlan: Plan | undefined;
  /** Pins the proposed plan, and leaves plan mode for this one. */
  acceptPlan(mode: PermissionMode): void;
  /** Runs one turn. A failure or an interruption is a result too, not a rejection. */
  run(prompt: string, options: TurnOptions): Promise<RunResult>;
  /** Adds text to the running turn at its next step. False when there is no such step, or it names an image: send it as a prompt instead. */
  steer(text: string): boolean;
  /** Hides every secret that the session knows of. */
  redact(text: string): string;
  /** Searches the whole project for secrets, which `redact` then knows of. */
  learnAllSecrets(): void;
  /** False for a file that rules hide. */
  canRead(path: string): boolean;
  /** What a call to a built-in tool would do. None for any other tool, or for arguments that do not fit. */
  effectsOf(tool: string, input: JsonObject): Effect[];
  /** `standing` is the part of its system prompt that comes from the user's own files. */
  window(): Window & { standing: string };
  /** Summarises the conversation so far. */
  compact(signal: AbortSignal): Promise<void>;
  /** Chooses the route again, from fresh settings and keys and with these flags in place of the route's own. */
  reroute(flags?: RouteFlags): Promise<void>;
  close(): Promise<void>;
}
