import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { acquireLock, LockBusy, lockHolder, withLock } from "../../cli/system/lock.ts";
import { script } from "../support/history.ts";
import { tempDir } from "../support/machine.ts";

const HOLDER = `
  import { acquireLock } from "./cli/system/lock.ts";
  acquireLock(process.argv[2]);
  console.log("held");
  process.stdin.resume();`;

/** Rewrites one dot-separated part of the lock's only claim. */
function editClaim(lock, part, value) {
  const [name] = readdirSync(dirname(lock));
  renameSync(
    join(dirname(lock), name),
    join(
      dirname(lock),
      name
        .split(".")
        .with(part + 1, value)
        .join("."),
    ),
  );
}

test("a live owner keeps its lock, and a killed one loses it", async () => {
  const lock = join(tempDir(), "lock");
  const holder = script(HOLDER)(lock);
  await holder.started;
  expect(lockHolder(lock)).toBe(holder.child.pid);
  expect(() => acquireLock(lock, 0)).toThrow(LockBusy);

  holder.child.kill("SIGKILL");
  await holder.done;
  acquireLock(lock, 0)();
  expect(readdirSync(dirname(lock))).toEqual([]);
});

test("a lock is released when the work throws", () => {
  const lock = join(tempDir(), "not", "made", "yet");
  expect(() => withLock(lock, () => JSON.parse("{"))).toThrow(SyntaxError);
  expect(withLock(lock, () => 7)).toBe(7);
});

test("a later process with the owner's id does not keep the lock, where the system can tell them apart", () => {
  const lock = join(tempDir(), "lock");
  acquireLock(lock);
  editClaim(lock, 1, "1");
  expect(lockHolder(lock)).toBe(process.platform === "linux" ? undefined : process.pid);
});

test("an owner on another machine is never presumed dead", () => {
  const lock = join(tempDir(), "lock");
  acquireLock(lock);
  editClaim(lock, 0, "99999999");
  editClaim(lock, 2, "elsewhere");
  expect(() => acquireLock(lock, 0)).toThrow(/Process 99999999 holds a lock.* remove .*elsewhere/);
});

test("eight processes that find a dead owner together lose no update", async () => {
  const dir = tempDir();
  const [lock, counter] = [join(dir, "lock"), join(dir, "counter")];
  writeFileSync(counter, "0");
  const holder = script(HOLDER)(lock);
  await holder.started;
  const increment = script(`
    import { readFileSync, writeFileSync } from "node:fs";
    import { withLock } from "./cli/system/lock.ts";
    const [lock, counter] = process.argv.slice(2);
    console.log("waiting");
    for (let i = 0; i < 50; i++)
      withLock(lock, () => writeFileSync(counter, String(Number(readFileSync(counter)) + 1)));`);
  const workers = Array.from({ length: 8 }, () => increment(lock, counter));
  await Promise.all(workers.map(({ started }) => started));
  holder.child.kill("SIGKILL");
  for (const { done } of workers) expect((await done).code).toBe(0);
  expect(readFileSync(counter, "utf8")).toBe("400");
});
