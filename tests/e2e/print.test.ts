import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer";
import { describe, expect, test, vi } from "vitest";
import { fakeGroq, GROQ_KEY, groqErrors } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";

async function setUp(script, { files = {}, ...options } = {}) {
  const groq = await fakeGroq(script, options);
  const user = machine({ env: groq.env, files });
  const json = async (args, options?) => {
    const { code, stdout } = await user.run(["-p", "--output-format", "json", ...args], options);
    return { code, ...JSON.parse(stdout) };
  };
  const sent = (at = -1) =>
    groq.chats
      .at(at)
      .body.messages.map(({ content }) => content)
      .join("\n");
  return { ...user, groq, json, sent };
}

const never = new Promise(() => {});
const write = { calls: [["write_file", { path: "out.txt", content: "hi\n" }]] };

describe("text output", () => {
  test("stdout is the answer alone, and stderr has the route, the activity and the session", async () => {
    const { run } = await setUp(
      [{ text: "I'll look.", calls: [["read_file", { path: "a.txt" }]] }, "It says hi."],
      { files: { "a.txt": "hi" } },
    );
    const { code, stdout, stderr } = await run(["-p", "read a.txt"]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: "It says hi.\n" });
    expect(stderr).toMatch(
      /^agent · groq · openai\/gpt-oss-120b \(GROQ_API_KEY\)\nI'll look\.\n {2}read_file a\.txt\nsession: \S+\n$/,
    );
  });

  test.each(["what is a closure", "explain this repo"])("the answer to %j streams", async (prompt) => {
    const { start } = await setUp([{ text: "Partly there", hold: never }]);
    const { output } = start(["-p", prompt]);
    await vi.waitFor(() => expect(output.stdout).toBe("Partly there"), 30_000);
  });

  test("escape sequences from the model are shown, not obeyed", async () => {
    const { run } = await setUp([{ calls: [["read_file", { path: "\x1b[2Ja" }]] }, "\x1b]0;title\x07"]);
    const { stdout, stderr } = await run(["-p", "go"]);
    expect(stdout).toBe("␛]0;title␇\n");
    expect(stderr).not.toContain("\x1b");
  });
});

test("the first request, with all its tools, is one request of at most 1,000 tokens that names the shell", async () => {
  const { run, groq } = await setUp(["Hi."]);
  await run(["-p", "say hi"]);
  const [{ body }] = groq.requests;
  const tokens = countTokens(JSON.stringify({ messages: body.messages, tools: body.tools }));
  expect(body.messages[0].content).toMatch(/Commands run in .*(bash|PowerShell)/i);
  console.info(`first request: ${tokens} tokens`);
  expect([groq.requests.length, body.tools.length]).toEqual([1, 10]);
  expect(tokens).toBeLessThanOrEqual(1_000);
});

test("a plain answer follows the standing instructions, and pays for no skill", async () => {
  const skill = "---\nname: deploy\ndescription: Ships it.\n---\nSteps.";
  const files = { "AGENTS.md": "Answer in Dutch.", ".agents/skills/deploy/SKILL.md": skill };
  const { run, sent } = await setUp(["Een functie."], { files });
  await run(["-p", "what is a closure"]);
  expect(sent()).toContain("Answer in Dutch.");
  expect(sent()).not.toContain("deploy");
});

describe("JSON output", () => {
  const FIELDS =
    "code result session_id is_error stop_reason persisted sandboxed warnings changed_files cost_usd tokens reliability fell_back_to denied substrate provider model";

  test.each([
    ["an answer", ["go"], ["Done."], { code: 0, stop_reason: "done", result: "Done.", persisted: true }],
    ["a denial", ["go"], [write, "No."], { code: 0, denied: 1 }],
    ["a question", ["make me a website"], [], { code: 3, stop_reason: "needs_input", substrate: "ask" }],
    ["the step limit", ["--max-steps", "1", "go"], [write], { code: 1, stop_reason: "max_steps" }],
    [
      "a spent day",
      ["go"],
      [groqErrors.dayLimit(), groqErrors.dayLimit()],
      { code: 4, stop_reason: "rate_limited" },
    ],
    [
      "a key in the prompt",
      [`use ${GROQ_KEY}`],
      [],
      { code: 1, stop_reason: "secret_blocked", persisted: false },
    ],
    ["a wrong flag", ["--max-steps", "many", "go"], [], { code: 2, stop_reason: "error", session_id: null }],
    ["an unknown provider", ["--provider", "nope", "go"], [], { code: 2, is_error: true }],
  ])("has every field after %s", async (_name, args, script, expected) => {
    const result = await (await setUp(script)).json(args);
    expect(result).toMatchObject(expected);
    expect(Object.keys(result).sort()).toEqual(FIELDS.split(" ").sort());
  });

  test("stream-json is the events, a line each, then the result", async () => {
    const { run } = await setUp([write, "Done."]);
    const { stdout } = await run(["-p", "--allow-all", "--output-format", "stream-json", "go"]);
    expect(
      stdout
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line).type)
        .join(" "),
    ).toBe(
      "start route prompt message status tool_call tool_result text_delta message status turn_end result",
    );
  });

  test("a large result reaches a slow reader whole", async () => {
    const text = "x".repeat(300_000);
    const { start } = await setUp([text]);
    const { child, output, done } = start(["-p", "--output-format", "json", "go"]);
    child.stdout.pause();
    await vi.waitFor(() => expect(output.stderr).toContain("session:"), 30_000);
    child.stdout.resume();
    expect(JSON.parse((await done).stdout).result).toBe(text);
  });

  test("a reader that leaves ends the run quietly", async () => {
    const { start, run } = await setUp([], { otherwise: { text: "More and more.", hold: never } });
    const { child, done } = start(["-p", "--output-format", "stream-json", "go"]);
    child.stdout.destroy();
    const { code, stderr } = await done;
    expect(code).toBe(0);
    expect(stderr).not.toMatch(/EPIPE|Error/);
    expect((await run(["--verify"])).code).toBe(0);
  });
});

describe("stdin", () => {
  test("is the prompt when there is no argument, and an attachment when there is", async () => {
    const { run, sent } = await setUp(["One.", "Two."]);
    await run(["-p"], { input: "\uFEFFfix the bug\r\n" });
    expect(sent()).toMatch(/\nfix the bug$/);
    await run(["-p", "explain"], { input: "a trace" });
    expect(sent()).toContain('<attachment name="stdin">\na trace\n</attachment>\n\nexplain');
  });

  test("that stays open and silent does not hang a prompt", async () => {
    const { run } = await setUp(["Done."]);
    expect(await run(["-p", "go"], { input: null })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("--stdin"),
    });
  });

  test("is waited for with --stdin", async () => {
    const { start, sent } = await setUp(["Done."]);
    const { child, done } = start(["-p", "--stdin", "go"], { input: null });
    setTimeout(() => child.stdin.end("late data"), 1_500);
    await done;
    expect(sent()).toContain("late data");
  });

  test.each([
    ["", "empty"],
    ["a\0b", "not UTF-8 text"],
    ["x".repeat(11 * 1024 * 1024), "over 10 MB"],
  ])("is refused when unusable (%#)", async (input, message) => {
    expect(await (await setUp([])).run(["-p"], { input })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

describe("sessions", () => {
  test("chain by id, or by being the newest", async () => {
    const { json, sent } = await setUp(["First answer.", "Second answer.", "Third answer."]);
    const { session_id } = await json(["first"]);
    expect(await json(["--resume", session_id, "second"])).toMatchObject({ session_id });
    expect(await json(["--resume", "third thing"])).toMatchObject({ session_id });
    expect(sent()).toMatch(/first\nFirst answer.\nsecond\nSecond answer.\nthird thing$/);
  });

  test("a mistyped id never continues another session", async () => {
    const { json } = await setUp(["Done."]);
    await json(["first"]);
    expect(await json(["--resume", "null", "second"])).toMatchObject({
      code: 2,
      result: expect.stringContaining("not a session id"),
    });
  });

  test("a question is answered with --resume", async () => {
    const { run, json, sent } = await setUp(["Built."]);
    expect(await run(["-p", "make me a website"])).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/\?\n$/),
    });
    expect(await json(["--resume", "a bakery"])).toMatchObject({ code: 0, substrate: "agent" });
    expect(sent()).toMatch(/make me a website\n\nQ: .*\nA: a bakery/);
  });

  test("--no-persist stores nothing of the conversation", async () => {
    const { json, home } = await setUp([write, "Done."]);
    expect(await json(["--no-persist", "--allow-all", "go"])).toMatchObject({ code: 0, persisted: false });
    expect(["history", "undo"].filter((name) => existsSync(join(home, name)))).toEqual([]);
  });

  test.each(["SIGINT", "SIGKILL"])("%s during a command leaves a session that resumes", async (signal) => {
    const { start, json, run, cwd } = await setUp([
      { calls: [["bash", { command: "touch started; sleep 60" }]] },
      "Back.",
    ]);
    const { child, done } = start(["-p", "--allow-all", "go"]);
    await vi.waitFor(() => expect(readdirSync(cwd)).toContain("started"), 30_000);
    child.kill(signal);
    expect((await done).code).toBe(signal === "SIGINT" ? 130 : null);
    expect(await json(["--resume", "continue"])).toMatchObject({ code: 0, result: "Back." });
    expect((await run(["--verify"])).code).toBe(0);
  });

  test("Ctrl-C stops the model", async () => {
    const { start } = await setUp([{ text: "Thinking", hold: never }]);
    const { child, done } = start(["-p", "what is a closure"]);
    await once(child.stdout, "data");
    child.kill("SIGINT");
    expect(await done).toMatchObject({ code: 130, stdout: "Thinking\n" });
  });

  test("yesterday's decision is recalled in this project, and never in another", async () => {
    const { run, sent, userHome } = await setUp(["We go with LRU.", "LRU.", "No idea."]);
    await run(["-p", "pick a policy for the cache"]);
    await run(["-p", "What did we decide about the cache yesterday?"]);
    expect(sent()).toContain("We go with LRU.");
    await run(["-C", userHome, "-p", "What did we decide about the cache yesterday?"]);
    expect(sent()).not.toContain("LRU");
  });
});

test("with --output-schema, stdout holds JSON that fits, or nothing", async () => {
  const groq = await fakeGroq(["Three.", "```json\n[3]\n```"], { otherwise: "Three." });
  const { run } = machine({ files: { "s.json": '{"type": "array"}' }, env: groq.env });
  const args = ["-p", "--output-schema", "s.json", "count"];
  expect(await run(args)).toMatchObject({ code: 0, stdout: "[3]\n" });
  expect(await run(args)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("does not fit"),
  });
  expect(groq.chats).toHaveLength(5);
});

test("the JSON holds the warnings of the opening and of the turn", async () => {
  const groq = await fakeGroq([write, "Denied."]);
  const { run } = machine({ homeFiles: { ".polycode/settings.json": '{"modle": 1}' }, env: groq.env });
  const { warnings } = JSON.parse((await run(["-p", "--output-format", "json", "write it"])).stdout);
  expect(warnings).toEqual([expect.stringContaining("modle"), expect.stringContaining("Denied write_file")]);
});
