import type { PermissionMode } from "../config/settings.ts";
import {
  AGENT_NAMES,
  type AgentName,
  type SessionMessage,
  type Store,
  type StoredSession,
} from "./driver.ts";
import { ifReadable } from "./file-store.ts";
import { agentsFor, type Host } from "./host.ts";
import { allNames, type Binding } from "./names.ts";
import { allRunning, holderOf } from "./running.ts";
import { newestFirst, requireTarget, type Selected, type Selector } from "./target.ts";

export const PREVIEWS = ["none", "first", "last"] as const;

export interface ListRequest {
  provider?: AgentName;
  /** Only the sessions that are running. */
  active?: boolean;
  /** Only the sessions that have a name. */
  named?: boolean;
  limit?: number;
  /** Which message to include. The default is the first. */
  message?: (typeof PREVIEWS)[number];
}

export interface SessionInfo {
  provider: AgentName;
  /** Absent while a name is only reserved. */
  sessionId?: string;
  sessionName?: string;
  cwd: string;
  path?: string;
  model?: string;
  permissionMode?: PermissionMode;
  /** ISO 8601. */
  updatedAt: string;
  active: boolean;
  message?: string;
}

interface Row extends Selected {
  store: Store;
  active: boolean;
  updatedAt: number;
}

/** This folder's sessions, newest first. */
export function list(host: Host, request: ListRequest): SessionInfo[] {
  const { active, named, limit, message = "first" } = request;
  return collect(host, agentsFor(request.provider), (store) => store.list(host.cwd))
    .filter(({ binding }) => binding.cwd === host.cwd && (!named || binding.name))
    .filter((row) => !active || row.active)
    .slice(0, limit)
    .map((row) => ({ ...describe(row), message: preview(row, message) }));
}

/** What is running, in every folder. */
export function listActive(host: Host): SessionInfo[] {
  return collect(host, AGENT_NAMES, (store) => store.runningIds().flatMap((id) => store.find(id) ?? []))
    .filter((row) => row.active)
    .map(describe);
}

export function show(host: Host, selector: Selector): SessionInfo & { messages: SessionMessage[] } {
  const { binding, session } = requireTarget(host, selector);
  const store = host.drivers[binding.provider].store(host);
  const active = Boolean(holderOf(host, binding) || (session && store.runningIds().includes(session.id)));
  const { updatedAt } = session ?? binding;
  const messages = session ? [...store.newestFirst(session)].reverse() : [];
  return { ...describe({ binding, session, store, active, updatedAt }), messages };
}

/** Joins what each agent has saved with the names and with what polycode is running. */
function collect(host: Host, agents: readonly AgentName[], saved: (store: Store) => StoredSession[]): Row[] {
  const running = allRunning(host);
  const bindings = [...allNames(host), ...running];
  const keyOf = ({ sessionId, name, ...rest }: Binding) => sessionId ?? name ?? rest;

  return agents
    .flatMap((agent) => {
      const store = host.drivers[agent].store(host);
      const runningIds = new Set(store.runningIds());
      const rows = new Map<unknown, Row>();
      for (const session of saved(store)) {
        const { id: sessionId, cwd, updatedAt } = session;
        const binding = { provider: agent, sessionId, cwd, updatedAt };
        rows.set(sessionId, { binding, session, store, updatedAt, active: runningIds.has(sessionId) });
      }
      for (const binding of bindings.filter((other) => other.provider === agent)) {
        const row = rows.get(keyOf(binding)) ?? { store, updatedAt: binding.updatedAt, active: false };
        rows.set(keyOf(binding), { ...row, binding, active: row.active || "pid" in binding });
      }
      return [...rows.values()];
    })
    .sort(newestFirst);
}

function describe({ binding, session, active, updatedAt }: Row): SessionInfo {
  const { provider, sessionId, name: sessionName, cwd, model, permissionMode } = binding;
  const path = session?.path ?? binding.saved?.path;
  const time = new Date(updatedAt || 0).toISOString();
  return { provider, sessionId, sessionName, cwd, path, model, permissionMode, updatedAt: time, active };
}

function preview({ store, session }: Row, which: ListRequest["message"]): string | undefined {
  if (!session || which === "none") return undefined;
  return ifReadable(() => {
    const [message] = which === "first" ? [store.firstMessage(session)] : store.newestFirst(session);
    return message?.text;
  });
}
