import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { sha256 } from "../../cli/system/sha256.ts";
import { fakeGroq } from "../support/fake-groq.ts";
import { editLines, newestFile, record, rowsOf, turn } from "../support/history.ts";
import { machine, writeFiles } from "../support/machine.ts";
import { toolCall, toolResult } from "../support/recorded-events.ts";

const FILES = { "sum.js": "export const sum = (a, b) => a - b;\r\n" };
const FIXED = "export const sum = (a, b) => a + b;\r\n";
const FIX = [
  { calls: [["edit_file", { path: "sum.js", old_text: "a - b", new_text: "a + b" }]] },
  { calls: [["write_file", { path: "docs/sum.md", content: "Adds.\n" }]] },
  "It adds now.",
];

async function fixed() {
  const groq = await fakeGroq(FIX);
  const user = machine({ files: FILES, env: groq.env });
  const { stdout } = await user.run([
    "-p",
    "fix the bug in sum.js",
    "--allow-all",
    "--output-format",
    "json",
  ]);
  return { ...user, id: JSON.parse(stdout).session_id };
}

test("a session made in one home is verified, replayed, applied and continued in another", async () => {
  const alice = await fixed();
  const file = (await alice.run(["export"])).stdout.trim();
  expect(file).toBe(join(alice.cwd, `polycode-${alice.id.slice(0, 8)}.jsonl`));

  const bob = machine({ files: FILES });
  expect(await bob.run(["--verify", file])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^OK: /),
  });
  const replay = await bob.run(["replay", file]);
  expect(replay.stdout).toMatch(/> fix the bug.*\* edit_file sum.js.*\+export const sum.*It adds now/s);
  expect([bob.read("sum.js"), existsSync(bob.home)]).toEqual([FILES["sum.js"], false]);

  expect((await bob.run(["replay", "--apply", file])).stdout).toBe("applied sum.js\napplied docs/sum.md\n");
  expect(bob.read("sum.js")).toBe(FIXED);

  expect((await bob.run(["import", file])).stdout).toBe(`${alice.id}\n`);
  const groq = await fakeGroq([{ calls: [["write_file", { path: "more", content: "x" }]] }, "Not allowed."]);
  const next = await bob.run(["--resume", alice.id, "-p", "now add a file"], { env: groq.env });
  expect(next.stdout).toContain("Not allowed.");
  expect(JSON.stringify(groq.chats[0].body.messages)).toContain("It adds now.");
  expect(existsSync(join(bob.cwd, "more"))).toBe(false);

  expect((await bob.run(["--verify"])).code).toBe(0);
  expect((await bob.run(["--history"])).stdout).toMatch(
    new RegExp(`^${alice.id} .* 2 turns .*fix the bug in sum.js\n$`),
  );
  await bob.run(["export", "-o", "both.md"]);
  expect(bob.read("both.md")).toMatch(/^# polycode session.*> fix the bug.*> now add a file/s);
});

test("export makes the folders that it is given", async () => {
  const user = machine();
  const id = record(user, turn("hi"));
  const file = join(user.cwd, "new", "deep", `polycode-${id.slice(0, 8)}.jsonl`);
  expect((await user.run(["export", "-o", "new/deep/"])).stdout).toBe(`${file}\n`);
  expect((await user.run(["--verify", file])).code).toBe(0);
});

test.runIf(process.platform === "linux").each(["/proc/x/y", "notes/x/y"])(
  "export to %s, where no folder can be made, says so",
  async (target) => {
    const user = machine({ files: { notes: "A file." } });
    record(user, turn("hi"));
    expect(await user.run(["export", "-o", target])).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(`${target} cannot be written`),
    });
  },
);

test("--verify names the file and line of the first break", async () => {
  const user = await fixed();
  const file = newestFile(user.home);
  editLines(file, (lines) => lines.map((line) => line.replace("fix the bug", "add the bug")));
  const { code, stdout } = await user.run(["--verify"]);
  expect([code, stdout]).toEqual([1, `BROKEN: ${file}:3: this row was edited: it does not match its hash\n`]);
});

test("undo restores the last turn, and without a terminal never overwrites a later change", async () => {
  const user = await fixed();
  writeFiles(user.cwd, { "docs/sum.md": "Mine.\n" });
  const refused = await user.run(["undo"]);
  expect([refused.code, user.read("sum.js")]).toEqual([1, FIXED]);
  expect(refused.stderr).toContain("--force");

  const { stdout } = await user.run(["undo", "--keep-changed"]);
  expect(stdout).toMatch(/^Undid "fix the bug in sum.js".\nrestored sum.js\nkept docs\/sum.md/);
  expect([user.read("sum.js"), user.read("docs/sum.md")]).toEqual([FILES["sum.js"], "Mine.\n"]);
  expect((await user.run(["undo"])).stdout).toContain("Nothing to undo");
});

test("what a command changed is listed, undone, redone and replayed, with no git", async () => {
  const calls = [
    ["write_file", { path: "a.js", content: "a" }],
    ["bash", { command: "rm sum.js; echo ';' >> a.js" }],
  ];
  const groq = await fakeGroq([{ calls }, "Split."]);
  const user = machine({ files: FILES, env: groq.env });
  const { stdout } = await user.run(["-p", "split sum.js", "--allow-all", "--output-format", "json"]);
  expect(JSON.parse(stdout).changed_files).toEqual(["a.js", "sum.js"]);
  const noGit = { env: { PATH: "" } };
  expect((await user.run(["undo"], noGit)).stdout).toBe(
    'Undid "split sum.js".\nremoved a.js\nrestored sum.js\n',
  );
  expect(user.read("sum.js")).toBe(FILES["sum.js"]);
  await user.run(["redo"], noGit);

  const file = (await user.run(["export"])).stdout.trim();
  const teammate = machine({ files: FILES });
  expect((await teammate.run(["replay", "--apply", file])).code).toBe(0);
  expect([teammate.read("a.js"), existsSync(join(teammate.cwd, "sum.js"))]).toEqual(["a;\n", false]);
});

test("export replaces a file only with --force", async () => {
  const user = machine({ files: { "app.js": "mine" } });
  record(user, turn("hi"));
  expect(await user.run(["export", "-o", "app.js"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--force"),
  });
  expect(user.read("app.js")).toBe("mine");
  await user.run(["export", "-o", "app.js", "--force"]);
  expect(user.read("app.js")).toContain('"type":"export"');
});

test("--resume takes the start of an id, and never sends one as a prompt", async () => {
  const groq = await fakeGroq(["Resumed."]);
  const user = machine({ env: groq.env });
  const [older] = [record(user, turn("older")), record(user, turn("newer"))];
  const { stdout } = await user.run(["-p", "--output-format", "json", "--resume", older.slice(0, 8)], {
    input: "go on",
  });
  expect(JSON.parse(stdout).session_id).toBe(older);
  expect((await user.run(["-p", "--resume", "7e10ac35"])).code).toBe(2);
});

test.each(["SIGINT", "SIGKILL"])(
  "a session stopped by %s in a command resumes, even with a torn line",
  async (signal) => {
    // The command ends by itself once polycode is gone and its output has nowhere to go.
    const command = "touch started; while echo waiting; do sleep 0.1; done";
    const groq = await fakeGroq([{ calls: [["bash", { command }]] }, "Resumed.", "Again."]);
    const user = machine({ env: groq.env });
    const running = user.start(["-p", "run the tests", "--allow-all"]);
    await vi.waitFor(() => readFileSync(join(user.cwd, "started")), { timeout: 30_000 });
    const busy = await user.run(["--resume", "-p", "meanwhile"]);
    expect([busy.code, busy.stderr]).toEqual([2, expect.stringContaining(`process ${running.child.pid}`)]);
    running.child.kill(signal);
    await running.done;
    expect(rowsOf(user.home).some(({ type }) => type === "tool_result")).toBe(signal === "SIGINT");
    appendFileSync(newestFile(user.home), '{"type":"message"');

    expect((await user.run(["--resume", "-p", "carry on"])).stdout).toContain("Resumed.");
    expect(groq.chats[1].body.messages.map(({ role }) => role)).toContain("tool");
    await user.run(["--resume", "-p", "carry on again"]);
    expect(JSON.stringify(groq.chats[2].body.messages)).toContain("Resumed.");
    expect(await user.run(["--verify"])).toMatchObject({ code: 0, stdout: expect.stringContaining("torn") });
  },
);

test.each([
  [["--verify", "missing.jsonl"], /no file/],
  [["replay", "."], /not a file/],
  [["import", "missing.jsonl"], /no file/],
  [["export"], /No session has run/],
  [["export", "nonsense"], /no session nonsense/],
])("%j is a usage error", async (args, message) => {
  expect(await machine().run(args)).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
});

test("replay --apply refuses a git hook that the session's own user had approved", async () => {
  const path = ".git/hooks/pre-commit";
  const user = machine();
  const change = { path, before: null, after: sha256("x") };
  const id = record(user, [
    toolCall("write_file", { path, content: "x" }, { approval: "approved" }),
    toolResult("write_file", "", { change }),
  ]);
  const { code, stderr } = await user.run(["replay", "--apply", id]);
  expect([code, existsSync(join(user.cwd, path))]).toEqual([1, false]);
  expect(stderr).toContain("never writes settings, hooks");
});

const SHAPELESS = "wint~er&lake<4821";

test.each([
  ["a saved key", { "home/.polycode/secrets.env": `MISTRAL_API_KEY=${SHAPELESS}` }],
  ["a saved variable", { "home/.polycode/secrets.env": `DOCS_PAT=${SHAPELESS}` }],
  ["a key in settings", { "home/.polycode/settings.json": `{"webSearch": {"apiKey": "${SHAPELESS}"}}` }],
  ["an MCP login", { "home/.polycode/mcp-logins.json": `{"a": {"access_token": "${SHAPELESS}"}}` }],
  ["what a rule calls secret", { "home/.polycode/rules.yaml": "secrets:\n  - 'wint[^ ]+4821'" }],
  ["a secret of the session's own folder", { "other/.env": `DB_PASS=${SHAPELESS}` }],
])("export and replay hide %s, which became known after it was logged", async (_what, files) => {
  const user = machine();
  const root = dirname(user.cwd);
  const id = record({ ...user, cwd: join(root, "other") }, turn("hi", `It is ${SHAPELESS}.`));
  writeFiles(root, files);
  for (const args of [["replay"], ["export", "--format", "markdown", "-o", "-"]])
    expect((await user.run([...args, id])).stdout).toMatch(/It is \\?\[REDACTED:[\w-]+\]\./);
  expect(await user.run(["export", id, "-o", "-"])).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("holds a secret"),
  });
});
