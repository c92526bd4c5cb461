import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { BIN, tempDir } from "../support/machine.ts";

/** A copy of the build as it is shipped, after its first run. */
function installed() {
  const dist = tempDir();
  cpSync(dirname(BIN), dist, { recursive: true, filter: (path) => !path.includes(".v8") });
  const expectHelp = (...flags) =>
    expect(
      spawnSync(process.execPath, [...flags, join(dist, "polycode.cjs"), "--help"], { encoding: "utf8" }),
    ).toMatchObject({ status: 0, stdout: expect.stringContaining("Usage: polycode"), stderr: "" });
  const cacheFiles = () =>
    readdirSync(dist).flatMap((name) => (name.includes(".v8") ? join(dist, name) : []));
  expectHelp();
  expect(cacheFiles()).not.toEqual([]);
  return { expectHelp, cacheFiles };
}

test.each([
  ["a zeroed block", (bytes) => bytes.fill(0, 5_000, 9_096)],
  ["its end cut off", (bytes) => bytes.subarray(0, bytes.length / 2)],
  ["nothing in it", () => Buffer.alloc(0)],
])("a cache with %s is made again", (_name, damage) => {
  const { expectHelp, cacheFiles } = installed();
  const damaged = cacheFiles().map((path) => ({ path, bytes: damage(readFileSync(path)) }));
  for (const { path, bytes } of damaged) writeFileSync(path, bytes);
  expectHelp();
  for (const { path, bytes } of damaged) expect(readFileSync(path).equals(bytes)).toBe(false);
});

test("a cache that V8 rejects is kept for the runs that it suits", () => {
  const { expectHelp, cacheFiles } = installed();
  const contents = () => cacheFiles().map((path) => readFileSync(path, "base64"));
  const before = contents();
  expectHelp("--no-opt");
  expect(contents()).toEqual(before);
});

test("a cache that cannot be read is done without", () => {
  const { expectHelp, cacheFiles } = installed();
  for (const path of cacheFiles()) {
    rmSync(path);
    mkdirSync(path);
  }
  expectHelp();
});
