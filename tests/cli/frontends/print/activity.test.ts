import { afterEach, expect, test, vi } from "vitest";
import { Activity } from "../../../../cli/frontends/print/activity.ts";

afterEach(() => void vi.useRealTimers());

function watch(isTTY) {
  const written = [];
  const stderr = { isTTY, columns: 80, write: (text) => written.push(text.replace("\r\x1b[K", "^")) };
  const activity = new Activity(stderr as never, {}, () => {});
  return {
    written,
    report: (label, done, total) => activity.onEvent({ type: "progress", label, done, total }),
  };
}

test("a terminal shows progress on one line, and clears it at the end", () => {
  const { written, report } = watch(true);
  report("Reading the prompt", 1, 4);
  report("Reading the prompt", 4, 4);
  report("Writing a call", 7, 0);
  expect(written).toEqual(["^Reading the prompt 25%", "^", "^Writing a call (7 tokens)"]);
});

test("a pipe hears of progress only after a long silence", () => {
  vi.useFakeTimers();
  const { written, report } = watch(false);
  for (let second = 0; second < 40; second++) {
    report("Reading the prompt", second, 100);
    vi.advanceTimersByTime(1000);
  }
  expect(written).toEqual(["Reading the prompt 15%\n", "Reading the prompt 30%\n"]);
});
