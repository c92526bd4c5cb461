// Runs an installed command as a new user would: an empty home and folder, and none of the publisher's credentials.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import spawn from "cross-spawn";
import type { Env } from "../../cli/config/config.ts";
import type { Candidate } from "./probes.ts";

const TIMEOUT_MS = 180_000;
/** What Node needs to start, and to reach the network from this machine. */
const MACHINE = /^(?:PATH|PATHEXT|SYSTEMROOT|COMSPEC|(?:HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS)$/i;
/** Any one of these gives a turn a model. */
const ROUTE = /^(?:(?:GROQ|ANTHROPIC|OPENAI)_API_KEY|POLYCODE_(?:PROXY_URL|PROVIDER))$/;
const ROUTE_DETAIL = /^(?:(?:GROQ|ANTHROPIC|OPENAI)_BASE_URL|OLLAMA_HOST|POLYCODE_MODEL)$/;
const PROXY_ACCESS = /^POLYCODE_(?:INVITE_CODE|INSTALL_TOKEN)$/;

function pick(env: Env, ...names: RegExp[]): Env {
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => value && names.some((pattern) => pattern.test(name))),
  );
}

export function reachesModel(env: Env): boolean {
  return Boolean(env.POLYCODE_BUILT_IN_PROXY_URL) || Object.keys(pick(env, ROUTE)).length > 0;
}

export function candidateAt(command: string, version: string, folder: string, env: Env): Candidate {
  const [home, cwd] = [join(folder, "home"), join(folder, "project")];
  for (const path of [home, cwd]) mkdirSync(path);
  // A key would win over a built-in proxy, and leave the release's own way in untried.
  const route = pick(env, PROXY_ACCESS, ...(env.POLYCODE_BUILT_IN_PROXY_URL ? [] : [ROUTE, ROUTE_DETAIL]));

  function run(args: string[], variables: Env = {}): string {
    const { status, stdout, stderr, error } = spawn.sync(command, args, {
      cwd,
      env: { ...pick(env, MACHINE), HOME: home, USERPROFILE: home, ...variables },
      encoding: "utf8",
      timeout: TIMEOUT_MS,
    });
    if (status !== 0) throw error ?? new Error(`exit code ${status}: ${stderr.trim()}`);
    return stdout;
  }

  return {
    version,
    run: (...args) => run(args),
    ask: (prompt) => run(["-p", "--no-persist", "--permission-mode", "plan", prompt], route),
  };
}
