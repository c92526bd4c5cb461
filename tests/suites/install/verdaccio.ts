import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { pinnedTool } from "../../../infra/pinned-tools.mjs";
import { tempDir } from "../../support/machine.ts";

const SERVE = `
  require(process.argv[1]).runServer(JSON.parse(process.argv[2])).then((app) => {
    const server = app.listen(0, "127.0.0.1", () => process.send(server.address().port));
  });`;

/** An empty registry on loopback, linked to no other. Only `npmrc`'s token may publish. */
export async function verdaccio() {
  const folder = tempDir();
  const config = {
    self_path: folder,
    storage: join(folder, "storage"),
    auth: { htpasswd: { file: join(folder, "htpasswd") } },
    packages: { "**": { access: "$all", publish: "$authenticated" } },
    web: { enable: false },
    log: { type: "stdout", level: "fatal" },
  };
  const server = spawn(
    process.execPath,
    ["--eval", SERVE, join(pinnedTool("verdaccio"), "verdaccio"), JSON.stringify(config)],
    { cwd: folder, env: { HOME: folder }, stdio: ["ignore", "inherit", "inherit", "ipc"] },
  );
  const stopped = once(server, "exit");
  onTestFinished(async () => void (server.kill("SIGKILL") && (await stopped)));
  const failed = stopped.then(() => Promise.reject(new Error("Verdaccio stopped.")));
  const [port] = await Promise.race([once(server, "message"), failed]);

  const url = `http://127.0.0.1:${port}/`;
  const signUp = await fetch(`${url}-/user/org.couchdb.user:publisher`, {
    method: "PUT",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ name: "publisher", password: "not-a-secret" }),
  });
  const { token } = await signUp.json();
  return {
    url,
    npmrc: `//127.0.0.1:${port}/:_authToken=${token}\n`,
    /** Undefined until something is published. */
    tags: async () => (await (await fetch(`${url}polycode`)).json())["dist-tags"],
  };
}
