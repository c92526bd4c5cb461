// Runs what a model chooses to run where it can reach only its task and the model. Needs bubblewrap.
import { once } from "node:events";
import { existsSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { createFetch } from "../../cli/system/net/fetch.ts";
import { AGENTS_BIN } from "../support/agent-clis.ts";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const DOORWAY = here("doorway.cjs");
export const CEILING = here("ceiling.mjs");
const PORT = 8080;

/** The model server's address inside a sandbox. */
export const INNER_URL = `http://127.0.0.1:${PORT}/v1`;

/**
 * Wraps a command in a sandbox whose network is its own loopback. `root` holds project/ and home/, which
 * appear at the same paths in every run, so that prompts are the same too.
 */
export function sandboxed(root: string, command: string[], env: Record<string, string> = {}): string[] {
  const programs = [here("../../dist"), here("../../node_modules"), dirname(AGENTS_BIN), DOORWAY, CEILING];
  const system = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", dirname(process.execPath)];
  const variables = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: "/home/user", ...env };
  return [
    ..."bwrap --unshare-all --die-with-parent --clearenv --proc /proc --dev /dev --tmpfs /tmp".split(" "),
    ...[...system, ...programs].filter(existsSync).flatMap((path) => ["--ro-bind", realpathSync(path), path]),
    ...["--bind", join(root, "project"), "/project", "--chdir", "/project"],
    ...["--bind", join(root, "home"), "/home/user"],
    ...Object.entries(variables).flatMap((variable) => ["--setenv", ...variable]),
    ...command,
  ];
}

export interface Upstream {
  url: string;
  key?: string;
  /** Holds every agent's replies to the same length. */
  maxReply?: number;
}

/** Like `sandboxed`, with the model server at `INNER_URL`. Its key stays outside. */
export async function sandboxedWithModel(
  root: string,
  command: string[],
  { url, key, maxReply }: Upstream,
  admit: () => boolean,
) {
  const fetch = createFetch(process.env);
  const relay = createServer(async (request, response) => {
    if (request.url !== "/v1/chat/completions") return response.writeHead(404).end();
    if (!admit()) return;
    const left = new AbortController();
    response.on("close", () => left.abort());
    try {
      const body = await json(request);
      if (maxReply) Object.assign(body, { max_tokens: maxReply, max_completion_tokens: undefined });
      const reply = await fetch(`${url}/chat/completions`, {
        method: "POST",
        headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
        body: JSON.stringify(body),
        signal: left.signal,
      });
      await pipeline(reply.body, response.writeHead(reply.status, Object.fromEntries(reply.headers)));
    } catch {
      response.destroy();
    }
  });
  await once(relay.listen(join(root, "home", ".model.sock")), "listening");
  const doorway = [process.execPath, DOORWAY, String(PORT), "/home/user/.model.sock"];
  return {
    command: sandboxed(root, [...doorway, ...command]),
    close: () => relay.close().closeAllConnections(),
  };
}
