import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { PermissionMode } from "../config/settings.ts";
import type { AgentName, StoredSession } from "./driver.ts";
import { agentsFor, type Host } from "./host.ts";
import { allNames, type Binding, readName, saveName, unknownName } from "./names.ts";
import { firstOf } from "./records.ts";

/** Picks a session by at most one of its name, its id and its file. */
export interface Selector {
  provider?: AgentName;
  sessionName?: string;
  sessionId?: string;
  sessionPath?: string;
}

export interface Preferences {
  model?: string;
  permissionMode?: PermissionMode;
}

export interface Selected {
  binding: Binding;
  /** Absent until the agent has saved a turn. */
  session?: StoredSession;
}

/** Undefined when nothing is selected, or the name is free. */
export function findTarget(host: Host, selector: Selector): Selected | undefined {
  const { provider, sessionName, sessionId, sessionPath } = selector;
  if ([sessionName, sessionId, sessionPath].filter((given) => given !== undefined).length > 1)
    throw new UsageError("Choose a session by only one of its name, id and path.");
  if (sessionName !== undefined) return namedTarget(host, sessionName, provider);
  const wanted = sessionId ?? sessionPath;
  if (wanted === undefined) return undefined;

  const session = firstOf(agentsFor(provider), (name) => {
    const store = host.drivers[name].store(host);
    return sessionId === undefined ? store.at(resolve(host.cwd, wanted)) : store.find(wanted);
  });
  if (session) return targetOf(host, session);
  const kind = provider ? `${provider} session` : "session";
  throw new UsageError(`Found no ${kind} "${oneLine(wanted, 300)}". \`session list\` shows this folder's.`);
}

/** With nothing selected, the newest session of this folder. */
export function requireTarget(host: Host, selector: Selector): Selected {
  const target = findTarget(host, selector);
  if (target) return target;
  if (selector.sessionName !== undefined) throw unknownName(selector.sessionName);
  const [newest] = agentsFor(selector.provider)
    .flatMap((name) => host.drivers[name].store(host).list(host.cwd))
    .sort(newestFirst);
  if (newest) return targetOf(host, newest);
  throw new UsageError("This folder has no session yet. Start one with `session send`.");
}

export function newTarget({ cwd }: Host, { provider = "polycode", sessionName: name }: Selector): Selected {
  agentsFor(provider);
  return { binding: { name, provider, cwd, updatedAt: Date.now() } };
}

function namedTarget(host: Host, name: string, agent: AgentName | undefined): Selected | undefined {
  const binding = readName(host, name);
  if (!binding) return undefined;
  requireAgent(binding, agent);
  const session = storedSession(host, binding);
  // A first turn that was cut short may have had an id before it had a file.
  if (session || !binding.saved) return { binding: { ...binding, sessionId: session?.id }, session };
  throw new UsageError(
    `${binding.provider} no longer has the session named ${name}. Free the name with \`session remove ${name}\`.`,
  );
}

/** A session that has a name keeps that name's model and mode, however it is selected. */
function targetOf(host: Host, session: StoredSession): Selected {
  const { agent: provider, id: sessionId, cwd, path, updatedAt } = session;
  const named = allNames(host).find((other) => other.provider === provider && other.sessionId === sessionId);
  return { binding: named ?? { provider, cwd, sessionId, saved: { path }, updatedAt }, session };
}

function storedSession(host: Host, { provider, sessionId, saved }: Binding): StoredSession | undefined {
  if (!sessionId) return undefined;
  const store = host.drivers[provider].store(host);
  return (saved?.path && store.at(saved.path)) || store.find(sessionId);
}

/** Looks at what the agent has saved by now, and records it under the session's name. */
export function bind(host: Host, binding: Binding): Selected {
  const session = storedSession(host, binding);
  const saved = session ? { path: session.path } : binding.saved;
  const bound = { ...binding, saved, sessionId: saved && binding.sessionId, updatedAt: Date.now() };
  saveName(host, bound);
  return { binding: bound, session };
}

/** The binding with the caller's model and mode, once it is known that the agent can run it. */
export function withPreferences(host: Host, binding: Binding, preferences: Preferences): Binding {
  const { provider, cwd } = binding;
  const { model = binding.model, permissionMode = binding.permissionMode } = preferences;
  const modes = host.drivers[provider].capabilities.permissionModes;
  if (permissionMode !== undefined && !modes.includes(permissionMode))
    throw new UsageError(
      `${provider} cannot honour the permission mode "${oneLine(permissionMode)}". It has: ${modes.join(", ")}.`,
    );
  if (!existsSync(cwd)) throw new UsageError(`This session runs in ${cwd}, which is gone.`);
  return { ...binding, model, permissionMode };
}

export function requireAgent({ name, sessionId, provider }: Binding, wanted: AgentName | undefined): void {
  if (wanted !== undefined && wanted !== provider)
    throw new UsageError(`${name ?? sessionId} is a ${provider} session, and cannot go on with ${wanted}.`);
}

export function newestFirst(a: { updatedAt: number }, b: { updatedAt: number }): number {
  return b.updatedAt - a.updatedAt;
}
