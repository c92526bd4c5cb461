import { join, resolve } from "node:path";
import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Env } from "../config/config.ts";
import { expandHome, resolvePaths } from "../config/paths.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { AGENT_NAMES, type AgentName, type Driver, type Launch } from "./driver.ts";
import { kimi } from "./kimi.ts";
import { pi } from "./pi.ts";
import { polycode } from "./polycode.ts";
import { withVersionCheck } from "./versions.ts";

/** What every operation on sessions works with. */
export interface Host extends Launch {
  /** Holds the names, and the records of what is running. */
  sessionsDir: string;
  drivers: Record<AgentName, Driver>;
  notify: Notify;
}

export interface HostOptions {
  env: Env;
  cwd: string;
  signal?: AbortSignal;
  notify?: Notify;
  onLine?: Launch["onLine"];
}

export function createHost(options: HostOptions): Host {
  const { env, signal = new AbortController().signal, notify = () => {}, onLine } = options;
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
    drivers: {
      claude: withVersionCheck("claude", claude),
      codex: withVersionCheck("codex", codex),
      kimi: withVersionCheck("kimi", kimi),
      pi: withVersionCheck("pi", pi),
      polycode,
    },
  };
}

/** The agents to look in: the one that was asked for, or all. */
export function agentsFor(agent: AgentName | undefined): readonly AgentName[] {
  if (agent === undefined) return AGENT_NAMES;
  if (AGENT_NAMES.includes(agent)) return [agent];
  throw new UsageError(`There is no provider ${oneLine(String(agent))}. Use ${AGENT_NAMES.join(", ")}.`);
}
