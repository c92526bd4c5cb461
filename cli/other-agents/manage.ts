import { once } from "node:events";
import { constants } from "node:os";
import spawn from "cross-spawn";
import { UsageError } from "../../shared/errors.ts";
import type { Host } from "./host.ts";
import { type Binding, forgetName, readName, saveName, unknownName } from "./names.ts";
import { withClaim } from "./running.ts";
import {
  bind,
  newestFirst,
  newTarget,
  type Preferences,
  requireTarget,
  type Selector,
  withPreferences,
} from "./target.ts";
import { turnTimeout } from "./turns.ts";

export function requireFreeName(host: Host, name: string | undefined): void {
  if (name !== undefined && readName(host, name))
    throw new UsageError(
      `The name ${name} is taken. Choose another, or free it with \`session remove ${name}\`.`,
    );
}

export function reserveName(host: Host, request: Selector & Preferences): Promise<Binding> {
  const binding = withPreferences(host, newTarget(host, request).binding, request);
  return withClaim(host, binding, () => {
    requireFreeName(host, binding.name);
    saveName(host, binding);
    return binding;
  });
}

export function removeName(host: Host, name: string): Promise<void> {
  return withClaim(host, { name }, () => {
    if (!forgetName(host, name)) throw unknownName(name);
  });
}

export interface ForkRequest extends Selector {
  /** A name for the copy. */
  name?: string;
}

/** The copy keeps the original's folder, model and permission mode. */
export async function fork(host: Host, { name, ...selector }: ForkRequest): Promise<Binding> {
  const { binding, session } = requireTarget(host, selector);
  if (!session) throw new UsageError(`${binding.name} has no conversation to fork yet.`);
  const original = withPreferences(host, binding, {});
  return withClaim(host, { name }, async () => {
    requireFreeName(host, name);
    const signal = AbortSignal.any([host.signal, AbortSignal.timeout(turnTimeout(host.env))]);
    const sessionId = await host.drivers[original.provider].fork(session, {
      ...host,
      cwd: original.cwd,
      signal,
    });
    return bind(host, { ...original, name, sessionId, saved: {} }).binding;
  });
}

/** Hands the terminal to the agent's own interface, and resolves to its exit code. */
export async function attach(host: Host, request: Selector & Preferences): Promise<number> {
  const { binding: stored, session } = requireTarget(host, request);
  const binding = withPreferences(host, stored, request);
  const { cwd, provider } = binding;
  const driver = host.drivers[provider];
  const [program = "", ...args] = driver.attach({ ...binding, session }, host);
  const sessionsHere = () => (session ? [] : driver.store(host).list(cwd));

  return withClaim(host, binding, async (claim) => {
    claim.publish(binding);
    const earlier = new Set(sessionsHere().map(({ id }) => id));
    const child = spawn(program, args, { cwd, env: { ...host.env, PWD: cwd }, stdio: "inherit" });
    host.signal.addEventListener("abort", () => child.kill());
    const [code, killedBy] = (await once(child, "exit")) as [number, NodeJS.Signals | null];
    // A name that was only reserved takes the session that was begun meanwhile.
    const [begun] = sessionsHere()
      .filter(({ id }) => !earlier.has(id))
      .sort(newestFirst);
    if (begun) bind(host, { ...binding, sessionId: begun.id });
    return killedBy ? 128 + constants.signals[killedBy] : code;
  });
}
