import { spawnSync } from "node:child_process";
import { existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { version } from "../../package.json";
import { fakeGroq } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";

async function setUp(script, files = {}) {
  const groq = await fakeGroq(script);
  const lastPrompt = () => groq.chats.at(-1).body.messages.at(-1).content;
  return { ...machine({ env: groq.env, files }), lastPrompt };
}

const refusal = (words) => ({ code: 2, stderr: expect.stringContaining(words) });

test("--version and --help need no set-up", async () => {
  const { run } = machine();
  expect(await run(["--version"])).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
  expect(await run(["--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("--permission-mode"),
  });
});

test("with no route, the three ways are named", async () => {
  expect(await machine().run(["fix it"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/--local.*login.*--proxy/s),
  });
});

test.each([
  [["logn"], "`polycode login`"],
  [["verfy"], "`polycode --verify`"],
  [["-p", "undo"], "polycode -- undo"],
  [["undo", "the", "change"], "put it in quotes"],
  [["login", "a-key"], "pipe it in"],
  [["--no-persist", "undo"], "--no-persist does not apply to `undo`"],
  [["-C", "nowhere", "-p", "go"], "not a folder"],
  [["--history", "-C", "a-file/below"], "not a folder"],
  [["undo", "-C", "nowhere"], "not a folder"],
  [["--base-url", "", "go"], "cannot be empty"],
  [["--verify", ""], "not a file"],
])("%j says what to do instead", async (args, words) => {
  expect(await machine({ files: { "a-file": "" } }).run(args)).toMatchObject(refusal(words));
});

test.each([
  [["--", "logn"], "logn"],
  [["--", "undo"], "undo"],
  [["-p", "undo", "the", "change"], "undo the change"],
  [["-p", "- one\n- two"], "- one\n- two"],
  [["-p", "-v is broken"], "-v is broken"],
  [["-p", "-"], "piped"],
])("%j is a prompt", async (args, prompt) => {
  const { run, lastPrompt } = await setUp(["Done."]);
  expect((await run(args, { input: args.includes("-") ? "piped" : "" })).stdout).toBe("Done.\n");
  expect(lastPrompt()).toBe(prompt);
});

test("flags before a subcommand hold, and add to those after it", async () => {
  const calls = ["one", "two", "three"].map((name) => ["bash", { command: `touch ${name}` }]);
  const { run, cwd } = await setUp([{ calls }, "Done."], { ".agents/tasks/t/task.md": "Fix the build." });
  await run(["--allow-all", "--shell-deny", "touch one", "task", "run", "t", "--shell-deny", "touch two"]);
  expect(["one", "two", "three"].filter((name) => existsSync(join(cwd, name)))).toEqual(["three"]);
});

test.each([
  [["-p", "--max-steps", "0", "--output-format", "json", "go"]],
  [["task", "run", "none", "--output-format=json"]],
])("the failure of %j is a JSON object", async (args) => {
  const { code, stdout } = await machine().run(args);
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 2, is_error: true, stop_reason: "error" });
});

test("--history and --verify print JSON when asked", async () => {
  const { run, cwd } = await setUp(["Done."]);
  const json = async (...args) => JSON.parse((await run([...args, "--output-format", "json"])).stdout);
  const { session_id } = await json("-p", "fix it");
  expect(await json("--history")).toMatchObject([
    { session_id, folder: cwd, turns: 1, first_prompt: "fix it" },
  ]);
  expect(await json("--verify")).toMatchObject({ ok: true, rows: 6, breaks: [] });
});

test("a home that cannot be written is named, with the way out", async () => {
  const { run } = await setUp([], { "a-file": "" });
  expect(await run(["-p", "fix it"], { env: { POLYCODE_HOME: "a-file" } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot keep its files in .*a-file.*Set POLYCODE_HOME/),
  });
});

test("output that cannot be written fails the run in one line", () => {
  const { command, cwd, env } = machine();
  const stdio = ["ignore" as const, openSync("package.json", "r"), "pipe" as const];
  const { status, stderr } = spawnSync(command[0], [...command.slice(1), "--verify"], {
    cwd,
    env,
    stdio,
    encoding: "utf8",
  });
  expect({ status, stderr }).toEqual({
    status: 1,
    stderr: expect.stringMatching(/^The output could not be written: .*\n$/),
  });
});
