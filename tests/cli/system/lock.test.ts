import { readdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { acquireLock, LockBusy, lockHolder, untilFree } from "../../../cli/system/lock.ts";
import { script } from "../../support/history.ts";
import { tempDir } from "../../support/machine.ts";

const HOLDER = `
  import { acquireLock } from "./cli/system/lock.ts";
  acquireLock(process.argv[2]);
  console.log("held");
  process.stdin.resume();`;

/** Rewrites one dot-separated part of the lock's only claim. */
function editClaim(lock, part, value) {
  const [name] = readdirSync(dirname(lock));
  const edited = name.split(".").with(part + 1, value);
  renameSync(join(dirname(lock), name), join(dirname(lock), edited.join(".")));
}

test("a live owner keeps its lock, and a killed one loses it", async () => {
  const lock = join(tempDir(), "lock");
  const holder = script(HOLDER)(lock);
  await holder.started;
  expect(lockHolder(lock)).toBe(holder.child.pid);
  expect(() => acquireLock(lock)).toThrow(LockBusy);

  holder.child.kill("SIGKILL");
  await holder.done;
  acquireLock(lock)();
  expect(readdirSync(dirname(lock))).toEqual([]);
});

test("a later process with the owner's id does not keep the lock, where the system can tell them apart", () => {
  const lock = join(tempDir(), "lock");
  acquireLock(lock);
  editClaim(lock, 1, "1");
  expect(lockHolder(lock)).toBe(process.platform === "linux" ? undefined : process.pid);
});

test.runIf(process.platform === "linux")(
  "an owner in another container keeps its lock while it lives, even suspended, and no longer",
  async () => {
    const lock = join(tempDir(), "a-path-that-is-too-long-for-a-socket-".repeat(4), "lock");
    const holder = script(HOLDER)(lock);
    await holder.started;
    editClaim(lock, 0, "99999999");
    editClaim(lock, 2, "elsewhere");
    holder.child.kill("SIGSTOP");
    await untilFree(lock, 0);
    expect(lockHolder(lock)).toBe(99999999);

    holder.child.kill("SIGKILL");
    await holder.done;
    await untilFree(lock, 0);
    expect(lockHolder(lock)).toBeUndefined();
  },
);

test("eight processes that change one settings file lose no update", async () => {
  const counter = join(tempDir(), "counter");
  const increment = script(`
    import { updateConfigText } from "./cli/config/config-file.ts";
    for (let i = 0; i < 15; i++) updateConfigText(process.argv[2], (text) => String(Number(text) + 1));`);
  for (const { done } of Array.from({ length: 8 }, () => increment(counter)))
    expect((await done).code).toBe(0);
  expect(readFileSync(counter, "utf8")).toBe("120");
  expect(readdirSync(dirname(counter))).toEqual(["counter"]);
});
