// Real Redis and Postgres on loopback, which a test may kill, freeze and bring back. Linux only.
import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import postgres from "postgres";

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Resolves once the process has printed `ready`. */
export function printed(child: ChildProcess, ready: RegExp): Promise<void> {
  return new Promise((resolve, reject) => {
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on("data", (text) => {
        output = (output + text).slice(-4000);
        if (ready.test(output)) resolve();
      });
    }
    child.on("error", reject).on("exit", () => reject(new Error(`${child.spawnfile} stopped: ${output}`)));
  });
}

async function daemon(
  dir: string,
  command: string,
  args: string[],
  ready: RegExp,
  options: SpawnOptions = {},
) {
  let child: ChildProcess;

  /** Each Postgres connection is a process in a group of its own. The parent is stopped first so that it makes no more. */
  function signal(name: NodeJS.Signals) {
    child.kill("SIGSTOP");
    const workers = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8").match(/\d+/g) ?? [];
    for (const pid of workers) process.kill(Number(pid), name);
    child.kill(name);
  }

  async function start() {
    child = spawn(command, args, { cwd: dir, env: { PATH: process.env.PATH }, ...options });
    await printed(child, ready);
  }

  const running = () => child.exitCode === null && child.signalCode === null;

  async function kill() {
    signal("SIGKILL");
    await once(child, "close");
  }

  await start();
  return {
    start,
    kill,
    freeze: () => signal("SIGSTOP"),
    thaw: () => signal("SIGCONT"),
    async remove() {
      // Not killed: Postgres would leave its shared memory behind.
      if (running()) {
        signal("SIGCONT");
        child.kill("SIGINT");
        await once(child, "close");
      }
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/** With the persistence that the self-hosting guide asks for. */
export async function startRedis({ appendonly = "yes" } = {}) {
  const port = await freePort();
  const args = ["--bind", "127.0.0.1", "--port", `${port}`, "--save", "", "--appendonly", appendonly];
  const dir = mkdtempSync(join(tmpdir(), "polycode-redis-"));
  return {
    url: `redis://127.0.0.1:${port}`,
    ...(await daemon(dir, "redis-server", args, /Ready to accept/)),
  };
}

/** Debian keeps the server's programs off PATH. */
function postgresProgram(name: string) {
  const root = "/usr/lib/postgresql";
  return existsSync(root) ? join(root, readdirSync(root).sort().at(-1) ?? "", "bin", name) : name;
}

export async function startPostgres() {
  const port = await freePort();
  const dir = mkdtempSync(join(tmpdir(), "polycode-postgres-"));
  // Postgres will not run as root.
  const nobody = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  if (nobody) chownSync(dir, nobody.uid, nobody.gid);
  const init = ["-D", dir, "-U", "polycode", "--auth=trust", "--no-sync", "--no-locale"];
  execFileSync(postgresProgram("initdb"), init, { cwd: dir, env: { PATH: process.env.PATH }, ...nobody });
  const settings = [`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"];
  const args = ["-D", dir, ...settings.flatMap((setting) => ["-c", setting])];
  const base = `postgres://polycode@127.0.0.1:${port}`;
  return {
    ...(await daemon(dir, postgresProgram("postgres"), args, /ready to accept/, nobody)),

    /** The address of a new, empty database. */
    async newDatabase() {
      const name = `db_${randomUUID().slice(0, 8)}`;
      const sql = postgres(`${base}/postgres`);
      await sql`CREATE DATABASE ${sql(name)}`;
      await sql.end();
      return `${base}/${name}`;
    },
  };
}
