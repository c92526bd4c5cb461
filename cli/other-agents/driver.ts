import type { Notify } from "../../shared/agent/events.ts";
import type { Env, Paths } from "../config/config.ts";
import type { PermissionMode } from "../config/settings.ts";

/** Flags, JSON, the package API and saved names call an agent its `provider`. Only those fields keep that word. */
export const AGENT_NAMES = ["claude", "codex", "kimi", "pi", "polycode"] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

export const DELIVERIES = ["steer", "followUp"] as const;
export type Delivery = (typeof DELIVERIES)[number];

export interface Capabilities {
  /** Whether a message can join a running turn. */
  steer: boolean;
  /** Who holds a follow-up until the turn is over: the agent, or polycode. */
  followUp: "native" | "queued";
  permissionModes: readonly PermissionMode[];
  /** False when a session keeps the instructions that it began with. */
  instructionsOnResume: boolean;
}

/** A session as its agent keeps it. */
export interface StoredSession {
  agent: AgentName;
  id: string;
  cwd: string;
  /** Absent where sessions have no file of their own. */
  path?: string;
  /** Milliseconds since 1970. */
  updatedAt: number;
}

export interface SessionMessage {
  role: "user" | "assistant";
  text: string;
}

/** Reads an agent's sessions without running it. What cannot be read is skipped. */
export interface Store {
  list(cwd: string): StoredSession[];
  find(id: string): StoredSession | undefined;
  at(path: string): StoredSession | undefined;
  firstMessage(session: StoredSession): SessionMessage | undefined;
  newestFirst(session: StoredSession): Iterable<SessionMessage>;
  /** The sessions that the agent itself marks as open. */
  runningIds(): string[];
}

export interface Place extends Paths {
  env: Env;
}

export interface Launch extends Place {
  signal: AbortSignal;
  /** Each of the agent's own events, as the line of JSON that it wrote. */
  onLine?(line: string): void;
}

export interface Choices {
  /** Absent for a new session. */
  session?: StoredSession;
  model?: string;
  /** One of the driver's `permissionModes`. Absent leaves the agent's own default. */
  permissionMode?: PermissionMode;
}

/** Gives a message to the running turn. False means that the agent did not take it, and never will. */
export type Inbox = (message: string, delivery: Delivery) => Promise<boolean>;

export interface Turn extends Launch, Choices {
  message: string;
  instructions?: string;
  notify: Notify;
  onSession(id: string): void;
  /** Called once the turn can take more messages. */
  onInbox(inbox: Inbox): void;
}

export interface Driver {
  capabilities: Capabilities;
  store(place: Place): Store;
  /** Resolves to the answer once the agent has stopped, or rejects with the agent's reason. */
  run(turn: Turn): Promise<string>;
  /** The command line of the agent's own interface. */
  attach(choices: Choices, place: Place): string[];
  /** Resolves to the id of the copy. */
  fork(session: StoredSession, launch: Launch): Promise<string>;
}
