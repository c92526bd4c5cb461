import { join, resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { resolvePaths } from "../config/paths.ts";
import { createFetch } from "../system/net/fetch.ts";
import { namesForwardProxy } from "../system/net/forward-proxy.ts";
import type { Context } from "./command.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("It must be a number from 0 to 65535.");
}

/** Resolves on the first signal. A second one then ends the process at once, as it normally would. */
function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    const stop = () => {
      for (const signal of STOP_SIGNALS) process.off(signal, stop);
      resolve();
    };
    for (const signal of STOP_SIGNALS) process.on(signal, stop);
  });
}

/** The lines of one event-loop turn share a time, and leave in one write. */
function logTo(stdout: Context["stdout"]): (fields: object) => void {
  let lines = "";
  let time = "";
  function flush() {
    stdout.write(lines);
    lines = "";
  }
  return (fields) => {
    if (!lines) {
      time = new Date().toISOString();
      setImmediate(flush);
    }
    lines += `${JSON.stringify({ time, ...fields })}\n`;
  };
}

export function define(command: Command, context: Context): void {
  const { env, cwd, stdout, stderr, programName } = context;
  command
    .option("--host <address>", "address to listen on; 0.0.0.0 opens it to other machines", "127.0.0.1")
    .option("--port <number>", "port to listen on; 0 picks a free one", parsePort, 8787)
    .option("--data-dir <folder>", "where the database and signing secret live (default: ~/.polycode/proxy)")
    .addHelpText(
      "after",
      "\nNeeds GROQ_API_KEY, or POLYCODE_UPSTREAM_URL. docs/self-hosting.md lists every variable.",
    )
    .action(async ({ host, port, dataDir }: { host: string; port: number; dataDir?: string }) => {
      const { startServer } = await import("../../server/node.ts");
      const server = await startServer({
        env,
        host,
        port,
        dataDir: resolve(cwd, dataDir ?? join(resolvePaths(context).home, "proxy")),
        fetch: namesForwardProxy(env) ? createFetch(env) : undefined,
        log: logTo(stdout),
      });
      const stopped = stopSignal();
      const lines = [`Listening on ${server.url}`, ...(await server.introduction())];
      stderr.write(`${lines.join("\n")}\nTo use it: ${programName} login --proxy ${server.url}\n`);
      await stopped;
      stderr.write("Stopping once open streams have finished.\n");
      await server.close();
    });
}
