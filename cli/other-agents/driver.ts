import type { Notify } from "../../shared/agent/events.ts";
import type { Env, Paths, PermissionMode } from "../config/config.ts";

export const PROVIDER_NAMES = ["claude", "codex", "kimi", "pi", "polycode"] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

export const DELIVERIES = ["steer", "followUp"] as const;
export type Delivery = (typeof DELIVERIES)[number];

export interface Capabilities {
  /** Whether a message can join a running turn. */
  steer: boolean;
  /** Who holds a follow-up until the turn is over: the provider, or polycode. */
  followUp: "native" | "queued";
  permissionModes: readonly PermissionMode[];
  /** False when a session keeps the instructions that it began with. */
  instructionsOnResume: boolean;
}

/** A session as its provider keeps it. */
export interface StoredSession {
  provider: ProviderName;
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

/** Reads a provider's sessions without running it. What cannot be read is skipped. */
export interface Store {
  list(cwd: string): StoredSession[];
  find(id: string): StoredSession | undefined;
  at(path: string): StoredSession | undefined;
  firstMessage(session: StoredSession): SessionMessage | undefined;
  newestFirst(session: StoredSession): Iterable<SessionMessage>;
  /** The sessions that the provider itself marks as open. */
  runningIds(): string[];
}

export interface Place extends Paths {
  env: Env;
}

export interface Launch extends Place {
  signal: AbortSignal;
  /** Each of the provider's own events, as the line of JSON that it wrote. */
  onLine?(line: string): void;
}

export interface Choices {
  /** Absent for a new session. */
  session?: StoredSession;
  model?: string;
  /** One of the driver's `permissionModes`. Absent leaves the provider's own default. */
  permissionMode?: PermissionMode;
}

/** Gives a message to the running turn. False means that the provider did not take it, and never will. */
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
  /** Resolves to the answer once the provider has stopped, or rejects with the provider's reason. */
  run(turn: Turn): Promise<string>;
  /** The command line of the provider's own interface. */
  attach(choices: Choices, place: Place): string[];
  /** Resolves to the id of the copy. */
  fork(session: StoredSession, launch: Launch): Promise<string>;
}
