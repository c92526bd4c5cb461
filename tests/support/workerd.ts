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

/** Workers AI has no local version, so this stands in for the binding. */
const FAKE_AI = `export default () => ({
  async run(model, { prompt }) {
    if (!model.includes("flux") || prompt === "fail") throw new Error("4006: out of neurons");
    return { image: "${PNG.toString("base64")}" };
  },
});`;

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

  async function start(variables: Record<string, string>, { withAi = false } = {}) {
    const d1Persist = mkdtempSync(join(dir, "d1-"));
    cpSync(join(dir, "migrated/v3/d1"), d1Persist, { recursive: true });
    const proxy = {
      name: "proxy",
      modules: [{ type: "ESModule", path: join(dir, "worker.js") }],
      modulesRoot: dir,
      compatibilityDate: setting("compatibility_date"),
      compatibilityFlags: setting("compatibility_flags"),
      bindings: { POLYCODE_JWT_SECRET: SIGNING_SECRET, POLYCODE_ADMIN_TOKEN: ADMIN_TOKEN, ...variables },
      d1Databases: { DB: setting("database_id") },
      wrappedBindings: withAi ? { AI: "ai" } : {},
      unsafeDirectSockets: [{ host: "127.0.0.1" }],
    };
    let logs = "";
    const miniflare = new (load("miniflare").Miniflare)({
      cf: false,
      d1Persist,
      handleRuntimeStdio(...streams) {
        for (const stream of streams) stream.on("data", (text) => (logs += text));
      },
      workers: [proxy, { name: "ai", modules: true, script: FAKE_AI }].slice(0, withAi ? 2 : 1),
    });
    // Miniflare's own front door hides a client's leaving from the Worker.
    const { origin: url } = await miniflare.unsafeGetDirectURL("proxy");
    return { url, miniflare, logs: () => logs, stop: (): Promise<void> => miniflare.dispose() };
  }

  return { start, remove: () => rmSync(dir, { recursive: true, force: true }) };
}
