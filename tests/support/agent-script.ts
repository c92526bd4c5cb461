// What the tests of `polycode session` share.
import { expect, onTestFinished, vi } from "vitest";
import { startAgentMock } from "./agent-mock.ts";

export const eventually = (check) => vi.waitFor(check, { timeout: 45_000, interval: 50 });

/** A reply that the model keeps back until `release` is called. */
export function held(reply) {
  let release;
  const promise = new Promise((resolve) => (release = () => resolve(reply)));
  return Object.assign(promise, { release });
}

/** Gives the replies in `script`, in order. After them it gives `otherwise`, or else fails the test. */
export async function scriptedAgentMock(otherwise?) {
  const script = [];
  const requests: string[] = [];
  const unscripted: string[] = [];
  const { url, close } = await startAgentMock((body) => {
    requests.push(JSON.stringify(body));
    const reply = script.shift() ?? otherwise;
    if (reply === undefined) unscripted.push(requests.at(-1).slice(-500));
    return reply ?? { error: "unscripted request" };
  });
  onTestFinished(() => {
    close();
    expect(unscripted).toEqual([]);
  });
  const asked = (count) => eventually(() => expect(requests.length).toBeGreaterThanOrEqual(count));
  return { url, script, requests, asked };
}

/** Runs the built command on a `machine()`. `words` is split at spaces, and `rest` is passed as it is. */
export function commandsOf(user) {
  const start = (words, ...rest) => user.start([...words.split(" "), ...rest]);
  const run = (words, ...rest) => start(words, ...rest).done;
  async function ok(words, ...rest) {
    const { code, stdout, stderr } = await run(words, ...rest);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  const json = async (words, ...rest) => JSON.parse(await ok(words, ...rest, "--output", "json"));
  return { start, run, ok, json };
}
