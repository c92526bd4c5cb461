import { readFileSync } from "node:fs";
import { expect, vi } from "vitest";

/** A zombie counts as ended: a container may have no init to collect it. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export async function ended(pid: number) {
  // An id that was never printed would pass for a process that is gone.
  expect(pid).toBeGreaterThan(0);
  await vi.waitFor(() => expect(isRunning(pid)).toBe(false), 20_000);
}
