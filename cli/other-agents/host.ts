import { join, resolve } from "node:path";
import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Env } from "../config/config.ts";
import { expandHome, resolvePaths } from "../config/paths.ts";
import { claude } from "./claude/driver.ts";
import { codex } from "./codex/driver.ts";
import { type Driver, type Launch, PROVIDER_NAMES, type ProviderName } from "./driver.ts";
import { kimi } from "./kimi/driver.ts";
import { pi } from "./pi/driver.ts";
import { type OpenSession, polycode } from "./polycode/driver.ts";

/** What every operation on sessions works with. */
export interface Host extends Launch {
  /** Holds the names, and the records of what is running. */
  sessionsDir: string;
  drivers: Record<ProviderName, Driver>;
  notify: Notify;
}

export interface HostOptions {
  env: Env;
  cwd: string;
  openSession: OpenSession;
  signal?: AbortSignal;
  notify?: Notify;
  onLine?: Launch["onLine"];
}

export function createHost(options: HostOptions): Host {
  const { env, openSession, signal = new AbortController().signal, notify = () => {}, onLine } = options;
  const paths = resolvePaths(options);
  const chosen = env.POLYCODE_SESSIONS_DIR;
  return {
    ...paths,
    env,
    signal,
    notify,
    onLine,
    sessionsDir: chosen
      ? resolve(paths.cwd, expandHome(chosen, paths.userHome))
      : join(paths.home, "sessions"),
    drivers: { claude, codex, kimi, pi, polycode: polycode(openSession) },
  };
}

/** The providers to look in: the one that was asked for, or all. */
export function providersFor(provider: ProviderName | undefined): readonly ProviderName[] {
  if (provider === undefined) return PROVIDER_NAMES;
  if (PROVIDER_NAMES.includes(provider)) return [provider];
  throw new UsageError(
    `There is no provider ${oneLine(String(provider))}. Use ${PROVIDER_NAMES.join(", ")}.`,
  );
}
