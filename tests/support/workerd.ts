// The Worker as wrangler would deploy it, run in real workerd with a local D1.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { pinnedTool } from "../../infra/pinned-tools.mjs";
import { PNG } from "./fake-groq.ts";
import { ADMIN_TOKEN, SIGNING_SECRET } from "./proxy-client.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Workers AI has no local version, so this stands in for the binding when it is asked for a raw response. */
const FAKE_AI = `export default () => ({
  async run(model, { prompt, messages }, { returnRawResponse }) {
    if (!returnRawResponse) throw new Error("The fake gives only raw responses.");
    if ((prompt ?? messages[0].content) === "fail") {
      const description = "you have used up your daily free allocation of 10,000 neurons";
      return Response.json({ name: "AiError", internalCode: 4006, description }, { status: 429 });
    }
    if (model.includes("flux")) return Response.json({ image: "${PNG.toString("base64")}" });
    const choices = [{ delta: { content: "From " + model }, finish_reason: "stop" }];
    return new Response("data: " + JSON.stringify({ choices }) + "\\n\\ndata: [DONE]\\n\\n");
  },
});`;

/** Runs a batch in one call. Miniflare's own handle on D1 makes a blocking call for each `prepare` and `bind`. */
const BATCHER = `export default {
  async fetch(request, { DB }) {
    const statements = (await request.json()).map(([sql, values]) => DB.prepare(sql).bind(...values));
    return Response.json(await DB.batch(statements));
  },
};`;

export function d1At(url: URL) {
  const batch = async (statements) =>
    (await fetch(url, { method: "POST", body: JSON.stringify(statements.map(({ sent }) => sent)) })).json();
  const bound = (sent) => ({ sent, first: async () => (await batch([{ sent }]))[0].results[0] });
  return { batch, prepare: (sql) => ({ bind: (...values) => bound([sql, values]) }) };
}

/** Runs `wrangler deploy --dry-run` and `wrangler d1 migrations apply` once; each start gets a copy of that database. */
export function buildWorker() {
  const tools = pinnedTool("wrangler");
  const load = createRequire(`${tools}/`);
  const dir = mkdtempSync(join(tmpdir(), "polycode-worker-"));
  const offline = {
    WRANGLER_SEND_METRICS: "false",
    WRANGLER_HIDE_BANNER: "true",
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
  };
  const wrangler = (...args) =>
    execFileSync(process.execPath, [join(tools, "wrangler/bin/wrangler.js"), ...args], {
      cwd: ROOT,
      env: { PATH: process.env.PATH, HOME: dir, CI: "1", ...offline },
    });
  wrangler("deploy", "--dry-run", "--outdir", dir);
  wrangler("d1", "migrations", "apply", "DB", "--local", "--persist-to", join(dir, "migrated"));
  const toml = readFileSync(join(ROOT, "wrangler.toml"), "utf8");
  const setting = (name) => JSON.parse(new RegExp(`^${name} = (.*)$`, "m").exec(toml)?.[1] ?? "");

  /** `script` runs in place of the proxy. */
  async function start(variables: Record<string, string>, { withAi = false, script = "" } = {}) {
    const d1Persist = mkdtempSync(join(dir, "d1-"));
    cpSync(join(dir, "migrated/v3/d1"), d1Persist, { recursive: true });
    const d1Databases = { DB: setting("database_id") };
    const unsafeDirectSockets = [{ host: "127.0.0.1" }];
    const proxy = {
      name: "proxy",
      modules: [{ type: "ESModule", path: join(dir, "worker.js"), contents: script || undefined }],
      modulesRoot: dir,
      compatibilityDate: setting("compatibility_date"),
      compatibilityFlags: setting("compatibility_flags"),
      bindings: { POLYCODE_JWT_SECRET: SIGNING_SECRET, POLYCODE_ADMIN_TOKEN: ADMIN_TOKEN, ...variables },
      d1Databases,
      wrappedBindings: withAi ? { AI: "ai" } : {},
      unsafeDirectSockets,
    };
    let logs = "";
    const miniflare = new (load("miniflare").Miniflare)({
      cf: false,
      d1Persist,
      handleRuntimeStdio(...streams) {
        for (const stream of streams) stream.on("data", (text) => (logs += text));
      },
      workers: [
        proxy,
        { name: "batcher", modules: true, script: BATCHER, d1Databases, unsafeDirectSockets },
        ...(withAi ? [{ name: "ai", modules: true, script: FAKE_AI }] : []),
      ],
    });
    // Miniflare's own front door hides a client's leaving from the Worker.
    const { origin: url } = await miniflare.unsafeGetDirectURL("proxy");
    return { url, miniflare, logs: () => logs, stop: (): Promise<void> => miniflare.dispose() };
  }

  return { start, remove: () => rmSync(dir, { recursive: true, force: true }) };
}
