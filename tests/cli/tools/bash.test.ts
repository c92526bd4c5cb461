import { expect, test } from "vitest";
import { ended, isRunning } from "../../support/processes.ts";
import { SECRET, testToolbox } from "../../support/toolbox.ts";

async function bash(command, options = {}) {
  return (await testToolbox(options)).call("bash", { command });
}

test("runs in the working folder and keeps output and errors in order", async () => {
  const command = "cat a; echo 2 >&2; echo 3; echo 4 >/dev/stderr; exit 7";
  expect(await bash(command, { files: { a: "1\n" } })).toMatchObject({
    text: "1\n2\n3\n4\n[exit code 7]",
    isError: true,
    keep: "ends",
  });
});

test.each([
  ["reads the null device", "cat", "[no output]"],
  ["has no terminal", "(: </dev/tty) 2>/dev/null || echo none", "none"],
  ["can wait for its own jobs", "sleep 0.01 & wait; echo done", "done"],
  [
    "is shown without colours or old progress",
    String.raw`printf '\e[31mred\e[0m\r\n1%%\r100%%\n'`,
    "red\n100%",
  ],
])("a command %s", async (_name, command, text) => {
  expect(await bash(command)).toMatchObject({ text, isError: false });
});

test("overrides the user's editor and pager", async () => {
  const env = { EDITOR: "vim", GIT_EDITOR: "vim", PAGER: "less" };
  expect((await bash("echo $EDITOR $GIT_EDITOR $PAGER $GIT_PAGER", { env })).text).toBe("true true cat cat");
});

test("passes on no key or token but those that shell.passEnv names", async () => {
  const names = ["GROQ_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "POLYCODE_INSTALL_TOKEN"];
  const more = [
    "POLYCODE_UPSTREAM_KEY",
    "POLYCODE_INVITE_CODE",
    "POLYCODE_JWT_SECRET",
    "GH_TOKEN",
    "NPM_TOKEN",
  ];
  const env = Object.fromEntries([...names, ...more, "KEYBOARD"].map((name) => [name, "marked"]));
  const { text } = await bash("env | grep =marked | sort", {
    env,
    settings: { shell: { passEnv: ["GH_TOKEN"] } },
  });
  expect(text).toBe("GH_TOKEN=marked\nKEYBOARD=marked");
});

test("returns while a background child holds the pipe, and ends it with the session", async () => {
  const { call, close, read } = await testToolbox();
  const command = "(while :; do echo x; sleep .05; done) & echo $! >pid; echo done";
  expect(await call("bash", { command })).toMatchObject({
    text: expect.stringContaining("done"),
    isError: false,
  });
  const pid = Number(read("pid"));
  await call("bash", { command: "true" });
  expect(isRunning(pid)).toBe(true);
  await close();
  await ended(pid);
});

test.each([
  [0.05, undefined, "That is the limit"],
  [0.05, 600, "That is the limit"],
  [undefined, 0.05, "Raise timeout"],
])(
  "with a timeout setting of %s and a call's of %s, the shorter ends a command",
  async (limit, timeout, advice) => {
    const { call } = await testToolbox({ settings: { shell: { timeout: limit } } });
    expect(await call("bash", { command: "sleep 600", timeout })).toMatchObject({
      text: expect.stringContaining(`timed out after 0.05 s. ${advice}`),
      isError: true,
    });
  },
);

test("an interrupt kills a tree that ignores SIGTERM, and keeps the output so far", async () => {
  const { call } = await testToolbox();
  const stop = new AbortController();
  const command = "trap '' TERM; sleep 600 & echo $!; wait";
  const { text } = await call("bash", { command }, { signal: stop.signal, onOutput: () => stop.abort() });
  expect(text).toMatch(/^\d+\n\[interrupted]$/);
  await ended(Number.parseInt(text, 10));
});

test("keeps both ends of a huge output and counts the rest", async () => {
  const { text } = await bash("seq 1000000", { flags: { maxOutputChars: 40 } });
  expect(text).toMatch(/^1\n2\n3\n4\n5\n6\n\[999991 lines cut, from line 7\..*]\n999998\n999999\n1000000$/);
});

test("no piece of a secret survives at either edge of a cut", async () => {
  const files = { log: `start ${SECRET} ${"- ".repeat(500)} ${SECRET} ${".".repeat(40)}` };
  const { call } = await testToolbox({ files, flags: { maxOutputChars: 80 } });
  const { text } = await call("bash", { command: "cat log" });
  expect(text).toContain("characters dropped");
  expect(text).not.toMatch(/gsk_|Zz9/);
});

test("runs what confine returns, and nothing if it refuses", async () => {
  const confine = (run) => run((argv) => ["env", "BOX=inside", ...argv]);
  expect((await bash("echo $BOX", { confine })).text).toBe("inside");
  await expect(bash("true", { confine: () => Promise.reject(new Error("no sandbox")) })).rejects.toThrow(
    "no sandbox",
  );
});
