import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { deadlineFor } from "../../server/errors.ts";
import { gate, NEVER } from "../support/proxy-client.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const outcome = (promise) => promise.catch((error) => error.status);

test("gives 503 in under two seconds, sends only probes to a hung backend, and recovers on an answer", async () => {
  const inTime = deadlineFor("store");
  const thaw = gate();
  const first = outcome(inTime(() => thaw.opened));
  await vi.advanceTimersByTimeAsync(1999);
  expect(await first).toBe(503);

  const hang = vi.fn(() => NEVER);
  const [, ...refused] = Array.from({ length: 5 }, () => outcome(inTime(hang)));
  expect(await Promise.all(refused)).toEqual([503, 503, 503, 503]);
  expect(hang).toHaveBeenCalledOnce();

  thaw.open();
  await vi.advanceTimersByTimeAsync(0);
  expect(await inTime(async () => "answer")).toBe("answer");
});

test("logs a failure's first cause, not the query that a wrapper quotes", async () => {
  const failure = new Error("Failed query: … params: private", { cause: new Error("connection refused") });
  const error = await deadlineFor("store")(() => Promise.reject(failure)).catch((error) => error);
  expect(error.extras.reason).toBe("connection refused");
  expect(JSON.stringify(error.body)).not.toMatch(/private|refused/);
});
