// The real proxy, in front of an upstream that the test started.
//
//   const groq = await fakeGroq(["Hello."]);
//   const proxy = await startProxy(groq.env);
//   await machine({ env: proxy.env }).run(["-p", "hi"]);
import { onTestFinished, vi } from "vitest";
import { startServer } from "../../server/node.ts";
import { type FakeGroqOptions, fakeGroq, type Step } from "./fake-groq.ts";
import { tempDir } from "./machine.ts";
import { ADMIN_TOKEN, proxyClient } from "./proxy-client.ts";

/** Runs it in this process until the test ends. `variables` must point it at an upstream. */
export async function startProxy(
  variables: Record<string, string | undefined>,
  { dataDir = tempDir() } = {},
) {
  if (!(variables.GROQ_BASE_URL ?? variables.POLYCODE_UPSTREAM_URL))
    throw new Error("Name a local upstream.");
  const logs: Record<string, unknown>[] = [];
  const server = await startServer({
    env: { POLYCODE_ADMIN_TOKEN: ADMIN_TOKEN, POLYCODE_DRAIN_TIMEOUT: "1", ...variables },
    host: "127.0.0.1",
    port: 0,
    dataDir,
    log: (fields) => logs.push(fields),
  });
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= server.close());
  onTestFinished(close);
  return { ...proxyClient(server.url), dataDir, logs, close, introduction: server.introduction };
}

/** A fake Groq that follows `script`, a proxy in front of it, and one registered install. */
export async function proxiedGroq(script: Step[] = [], variables = {}, options: FakeGroqOptions = {}) {
  const groq = await fakeGroq(script, options);
  const proxy = await startProxy({ ...groq.env, ...variables });
  return { groq, proxy, user: await proxy.install() };
}

/** Moves `Date` and nothing else, for the length of one test. */
export function setClock(time: number | string) {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(time) });
  onTestFinished(() => void vi.useRealTimers());
}
