// Two clients that others wrote drive the built command.
import { execFile } from "node:child_process";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { pinnedTool } from "../../../infra/pinned-tools.mjs";
import { fakeGroq } from "../../support/fake-groq.ts";
import { BIN, machine } from "../../support/machine.ts";

const exec = promisify(execFile);

/** One turn that needs an approval, and one that only a cancel ends. */
async function setUp() {
  const groq = await fakeGroq([
    { calls: [["edit_file", { path: "a.txt", old_text: "one", new_text: "two" }]] },
    "Done.",
    { text: "Slow, and then silent.", hold: new Promise(() => {}) },
    "Back in the terminal.",
  ]);
  return { groq, ...machine({ files: { "a.txt": "one\n" }, env: groq.env }) };
}

test("acpx approves an edit and cancels a turn, and the terminal goes on with its session", async () => {
  const { groq, cwd, env, read, run } = await setUp();
  const options = ["--agent", `"${process.execPath}" "${BIN}" acp`, "--approve-all", "--format", "json"];
  const acpx = async (...args) => {
    const cli = join(pinnedTool("acpx"), "acpx/dist/cli.js");
    const { stdout } = await exec(process.execPath, [cli, ...options, ...args], { cwd, env });
    return stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  };
  const stopOf = (messages) => messages.findLast(({ result }) => result?.stopReason).result.stopReason;
  await acpx("sessions", "new");
  onTestFinished(() =>
    acpx("sessions", "close").then(
      () => {},
      () => {},
    ),
  );

  const approved = await acpx("prompt", "fix a.txt");
  expect([stopOf(approved), read("a.txt")]).toEqual(["end_turn", "two\n"]);
  expect(approved.map(({ method }) => method)).toEqual(
    expect.arrayContaining(["fs/read_text_file", "session/request_permission", "fs/write_text_file"]),
  );

  const turn = acpx("prompt", "continue");
  await vi.waitFor(() => expect(groq.chats).toHaveLength(3), { timeout: 30_000 });
  await acpx("cancel");
  expect(stopOf(await turn)).toBe("cancelled");

  await acpx("sessions", "close");
  expect((await run(["-p", "--resume", "continue"])).stdout).toBe("Back in the terminal.\n");
  expect(JSON.stringify(groq.chats[3].body.messages)).toContain("fix a.txt");
  expect((await run(["--verify"])).code).toBe(0);
});

test("the Python SDK approves an edit to an unsaved buffer, cancels a turn, and lists and loads the session", async () => {
  const { cwd, env } = await setUp();
  const args = [resolve("tests/suites/editors/client.py"), process.execPath, BIN, "acp"];
  const { stdout, stderr } = await exec(resolve(".cache/acp-python/bin/python"), args, { cwd, env });
  // It logs each message that does not fit its schema.
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual({
    stops: ["end_turn", "cancelled"],
    asked: ["edit_file a.txt"],
    buffers: ["two\nunsaved\n"],
    titles: ["fix a.txt"],
    updates: expect.arrayContaining([
      "available_commands_update",
      "tool_call",
      "usage_update",
      "user_message_chunk",
    ]),
  });
});

test.each(["the end of its input", "SIGTERM"])(
  "stdout holds only the protocol, and %s ends it",
  async (how) => {
    const { child, output, done } = machine().start(["acp"], { input: null });
    child.stdin.write(
      'not JSON\n{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}\n',
    );
    await vi.waitFor(() => expect(output.stdout).toContain("agentInfo"), { timeout: 30_000 });
    if (how === "SIGTERM") child.kill(how);
    else child.stdin.end();
    const { code, stdout } = await done;
    expect(code).toBe(0);
    for (const line of stdout.trim().split("\n")) expect(JSON.parse(line).jsonrpc).toBe("2.0");
  },
);
