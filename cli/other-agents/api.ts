import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import type { JsonObject } from "../../shared/json.ts";
import type { Env } from "../config/config.ts";
import { AGENT_NAMES, type AgentName, type Capabilities, type Delivery } from "./driver.ts";
import { agentsFor, createHost, type Host } from "./host.ts";
import { type ListRequest, list, type SessionInfo } from "./list.ts";
import { type ForkRequest, fork } from "./manage.ts";
import { identityOf, type SendRequest, type SendResult, send as sendWith, TurnError } from "./send.ts";
import { findTarget, newTarget, type Preferences, type Selector, withPreferences } from "./target.ts";

export type { Capabilities, Delivery, SendResult, SessionInfo };
export { TurnError };

/** The agents, as a type and by name: `ProviderName.claude` is `"claude"`. */
const AgentNames = Object.fromEntries(AGENT_NAMES.map((name) => [name, name])) as {
  readonly [Name in AgentName]: Name;
};
type AgentNames = AgentName;

export { AgentNames as ProviderName };

export interface Surroundings {
  /** The default is the process's working folder. */
  cwd?: string;
  /** Laid over the process's environment; `undefined` removes a variable. It is not stored. */
  environment?: Env;
}

export interface Observers {
  signal?: AbortSignal;
  /** The agent's own events, unchanged. */
  onEvent?(event: JsonObject): void;
  onNotice?: Notify;
}

export interface StartOptions extends Surroundings, Omit<Selector, "provider">, Preferences {
  /** Added to the agent's system prompt, and not stored by polycode. */
  instructions?: string;
}

export type SendOptions = Omit<SendRequest, "onSession"> & Surroundings & Observers;

export interface AgentSession {
  readonly provider: AgentName;
  readonly capabilities: Capabilities;
  /** Known once the agent has named the session. */
  readonly id: string | undefined;
  /** Chooses the folder and, optionally, a session to continue. No process runs between turns. */
  start(options?: StartOptions): Promise<void>;
  /** While a turn is running, the message is a follow-up unless `delivery` says to steer. */
  send(message: string, options?: Observers & { delivery?: Delivery }): Promise<SendResult>;
}

function hostFor(options: Surroundings & Observers): Host {
  const { cwd = process.cwd(), environment, signal, onEvent, onNotice: notify } = options;
  const onLine = onEvent && ((line: string) => onEvent(JSON.parse(line)));
  return createHost({ cwd, env: { ...process.env, ...environment }, signal, notify, onLine });
}

/** Runs one turn of any agent. Rejects with a `TurnError` when the provider fails. */
export async function send(options: SendOptions): Promise<SendResult> {
  return sendWith(hostFor(options), options);
}

/** A folder's sessions, newest first. */
export async function listSessions(options: ListRequest & Surroundings = {}): Promise<SessionInfo[]> {
  return list(hostFor(options), options);
}

/** Copies a session, and leaves the original as it is. */
export async function forkSession(options: ForkRequest & Surroundings): Promise<Omit<SendResult, "text">> {
  return identityOf(await fork(hostFor(options), options));
}

/** A conversation with any agent: see docs/other-agents.md. */
export function createSession(provider: AgentName): AgentSession {
  agentsFor(provider);
  const { capabilities } = hostFor({}).drivers[provider];
  let settings: StartOptions | undefined;
  let id: string | undefined;
  /** Until the first turn has named the session, a second message would have nowhere to go. */
  let naming: Promise<unknown> | undefined;

  return {
    provider,
    capabilities,
    get id() {
      return id;
    },
    async start(options = {}) {
      if (settings) throw new UsageError("This session has already been started.");
      const host = hostFor(options);
      const selector = { ...options, provider };
      withPreferences(host, (findTarget(host, selector) ?? newTarget(host, selector)).binding, options);
      settings = { ...options, cwd: host.cwd };
    },
    async send(message, { delivery = "followUp", ...observers } = {}) {
      if (!settings) throw new UsageError("Call start() before send().");
      while (naming) await naming;
      const { sessionName, sessionPath, sessionId, instructions } = settings;
      const request: SendRequest = {
        ...settings,
        provider,
        message,
        delivery,
        sessionId: sessionName === undefined && sessionPath === undefined ? (id ?? sessionId) : undefined,
        instructions: id === undefined || capabilities.instructionsOnResume ? instructions : undefined,
      };
      const host = hostFor({ ...settings, ...observers });
      let named = () => {};
      if (id === undefined)
        naming = new Promise<void>((resolve) => {
          named = resolve;
        }).then(() => {
          naming = undefined;
        });
      const onSession = (newId: string) => {
        id = newId;
        named();
      };
      try {
        return await sendWith(host, { ...request, onSession });
      } catch (error) {
        if (error instanceof TurnError) id = error.session.sessionId;
        throw error;
      } finally {
        named();
      }
    },
  };
}
