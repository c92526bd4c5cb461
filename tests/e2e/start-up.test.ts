import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { fakeGroq } from "../support/fake-groq.ts";
import { BIN, machine, preloading, tempDir } from "../support/machine.ts";

/** A copy of the build as it is shipped, after its first turn, which makes `calls`. */
async function installed(calls = []) {
  const dist = tempDir();
  cpSync(dirname(BIN), dist, { recursive: true, filter: (path) => !path.includes(".v8") });
  const groq = await fakeGroq([...(calls.length > 0 ? [{ calls }] : []), "Hello.", "Hello.", "Hello."]);
  const { cwd, env } = machine({ env: groq.env });
  const run = (args, flags = []) =>
    promisify(execFile)(process.execPath, [...flags, join(dist, "polycode.cjs"), ...args], { cwd, env });
  const expectTurn = async (...flags) =>
    expect((await run(["-p", "--allow-all", "say hi"], flags)).stdout).toBe("Hello.\n");
  const cacheFiles = () =>
    readdirSync(dist).flatMap((name) => (name.includes(".v8") ? join(dist, name) : []));
  const contents = () =>
    cacheFiles()
      .map((path) => readFileSync(path, "base64"))
      .join();
  await run(["--help"]);
  expect(cacheFiles()).toEqual([]);
  await expectTurn();
  expect(cacheFiles()).not.toEqual([]);
  return { run, expectTurn, cacheFiles, contents };
}

test.each([
  ["a zeroed block", (bytes) => bytes.fill(0, 5_000, 9_096)],
  ["its end cut off", (bytes) => bytes.subarray(0, bytes.length / 2)],
  ["nothing in it", () => Buffer.alloc(0)],
])("a cache with %s is made again", async (_name, damage) => {
  const { expectTurn, cacheFiles } = await installed();
  const damaged = cacheFiles().map((path) => ({ path, bytes: damage(readFileSync(path)) }));
  for (const { path, bytes } of damaged) writeFileSync(path, bytes);
  await expectTurn();
  for (const { path, bytes } of damaged) expect(readFileSync(path).equals(bytes)).toBe(false);
});

test("a cache that V8 rejects is kept for the runs that it suits", async () => {
  const { expectTurn, contents } = await installed();
  const before = contents();
  await expectTurn("--no-opt");
  expect(contents()).toEqual(before);
});

test("a new kind of turn adds to the cache, and a known kind leaves it alone", async () => {
  const { run, expectTurn, contents } = await installed();
  const first = contents();
  await expectTurn();
  expect(contents() === first).toBe(true);
  await run(["-p", "what is a closure"]);
  expect(contents().length).toBeGreaterThan(first.length);
});

test("what a turn that parsed code stored is taken by the next, which adds to it", async () => {
  const { expectTurn, contents } = await installed([["write_file", { path: "a.ts", content: "f(1);" }]]);
  const first = contents();
  await expectTurn();
  expect(contents() === first).toBe(false);
});

test("an install that cannot be written to keeps its cache among the user's files", async () => {
  const groq = await fakeGroq(["Hello.", "Hello."]);
  // Root may write anywhere, whatever a folder's mode.
  const readOnly = `const fs = require("fs"), { accessSync } = fs;
    fs.accessSync = (path, mode) => accessSync(mode === fs.constants.W_OK && path.endsWith("dist") ? path + "/none" : path, mode);`;
  const user = machine({ env: groq.env, homeFiles: { "read-only.cjs": readOnly } });
  const env = preloading(join(user.userHome, "read-only.cjs"));
  const folder = join(user.home, "cache", "compiled");
  const stored = async () => {
    expect((await user.run(["-p", "say hi"], { env })).stdout).toBe("Hello.\n");
    return readdirSync(folder).map((name) => [name, statSync(join(folder, name)).ino]);
  };
  const first = await stored();
  expect(first).toContainEqual([expect.stringMatching(/\.v8$/), expect.any(Number)]);
  expect(await stored()).toEqual(first);
});

test("a cache that cannot be read is done without", async () => {
  const { expectTurn, cacheFiles } = await installed();
  for (const path of cacheFiles()) {
    rmSync(path);
    mkdirSync(path);
  }
  await expectTurn();
});

test("a plain turn makes one request and never loads Node's own fetch", async () => {
  const groq = await fakeGroq(["Hello."]);
  const report =
    'process.on("exit", () => console.log(process.moduleLoadList.filter((name) => /undici|readablestream/.test(name))))';
  const user = machine({ env: groq.env, homeFiles: { "report.cjs": report } });
  const env = preloading(join(user.userHome, "report.cjs"));
  expect((await user.run(["-p", "hi"], { env })).stdout).toBe("Hello.\n[]\n");
  expect(groq.requests).toHaveLength(1);
});
