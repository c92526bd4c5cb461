import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { diffsOf } from "../../../cli/frontends/acp/tool-calls.ts";
import { openSession } from "../../../cli/session/open.ts";
import { boundedDiff } from "../../../shared/files/diff.ts";
import { editor } from "../../support/editor.ts";
import { fakeGroq, GROQ_KEY, groqErrors, PNG } from "../../support/fake-groq.ts";
import { machine, writeFiles } from "../../support/machine.ts";
import { fakeServer } from "../../support/mcp.ts";
import { proxiedGroq } from "../../support/proxy.ts";

const SETTINGS = ".polycode/settings.json";
const never = () => new Promise(() => {});
const call = (name, input) => ({ calls: [[name, input]] });
const edit = (path, old_text, new_text) => call("edit_file", { path, old_text, new_text });
const soon = (check) => vi.waitFor(check, { timeout: 30_000 });

async function setUp(script, { files = {}, homeFiles = {}, ...options } = {}) {
  const groq = await fakeGroq(script);
  const user = machine({ files, homeFiles, env: groq.env });
  const client = await editor(user, options);
  const sent = (at = -1) => JSON.stringify(groq.chats.at(at).body.messages);
  return { ...user, ...client, groq, sent, uri: (path) => pathToFileURL(join(user.cwd, path)).href };
}

describe("a turn", () => {
  test("streams reasoning and text, and shows each call with its kind, place and diff", async () => {
    const script = [
      {
        reasoning: "Look first.",
        calls: [
          ["read_file", { path: "a.txt" }],
          ["grep", { pattern: "one" }],
        ],
      },
      edit("a.txt", "one", "two"),
      "Done.",
    ];
    const { open, cwd, read, said, calls, asked } = await setUp(script, {
      files: { "a.txt": "one\n" },
      answers: ["once"],
    });
    expect(await (await open()).prompt("fix a.txt")).toBe("end_turn");
    const path = join(cwd, "a.txt");
    const diff = { type: "diff", path, oldText: "one\n", newText: "two\n" };
    expect([said("agent_thought_chunk"), said(), read("a.txt")]).toEqual(["Look first.", "Done.", "two\n"]);
    expect(calls()).toMatchObject([
      { kind: "read", status: "completed", locations: [{ path }] },
      { kind: "search", status: "completed" },
      { kind: "edit", status: "completed", locations: [{ path }], content: [diff, { type: "content" }] },
    ]);
    expect(asked).toMatchObject([{ toolCall: { toolCallId: calls()[2].toolCallId, content: [diff] } }]);
  });

  test("asks once when all edits are allowed, and shows the new mode", async () => {
    const script = [edit("a.txt", "one", "two"), edit("a.txt", "two", "three"), "Done."];
    const { open, read, asked, ofKind } = await setUp(script, {
      files: { "a.txt": "one\n" },
      answers: ["edits"],
    });
    await (await open()).prompt("fix a.txt");
    expect([read("a.txt"), asked.length]).toEqual(["three\n", 1]);
    expect(ofKind("current_mode_update").at(-1).currentModeId).toBe("edits");
  });

  test.each(["no", "an option that was not offered"])("does nothing on the answer %j", async (answer) => {
    const { open, cwd, calls } = await setUp([call("bash", { command: "touch made" }), "No."], {
      answers: [answer],
    });
    await (await open()).prompt("run it");
    expect(calls()).toMatchObject([{ kind: "execute", status: "failed" }]);
    expect(existsSync(join(cwd, "made"))).toBe(false);
  });

  test("is cancelled while a question waits, and the session goes on", async () => {
    const script = [call("write_file", { path: "a", content: "x" }), "Back."];
    const { open, asked, calls, said } = await setUp(script, { answers: [never] });
    const session = await open();
    const turn = session.prompt("write a");
    await soon(() => expect(asked).toHaveLength(1));
    await session.cancel();
    expect([await turn, calls()[0].status]).toEqual(["cancelled", "failed"]);
    expect([await session.prompt("continue"), said()]).toEqual(["end_turn", "Back."]);
  });

  test("that holds a key is refused, and one that fails is an error that says why", async () => {
    const { open, said, groq } = await setUp([groqErrors.wrongKey()]);
    const session = await open();
    expect([await session.prompt(`use ${GROQ_KEY}`), groq.chats]).toEqual(["refusal", []]);
    expect(said()).toContain("neither sent nor stored");
    await expect(session.prompt("fix it")).rejects.toThrow("GROQ_API_KEY");
  });

  test("shows a wait for a rate limit, as a notice where the editor has them", async () => {
    const limited = {
      status: 429,
      error: { message: "Rate limit reached" },
      headers: { "retry-after-ms": "10", "retry-after": "0" },
    };
    const { open, ofKind, said } = await setUp([limited, "Hello."], {
      abilities: { session: { notices: {} } },
    });
    await (await open()).prompt("say hi");
    expect([ofKind("notice")[0].title, said()]).toEqual([expect.stringContaining("Waiting"), "Hello."]);
  });

  test("through a proxy ends with the turns that are left", async () => {
    const { proxy } = await proxiedGroq(["Hello."]);
    const { open, said } = await editor(machine({ env: { POLYCODE_PROXY_URL: proxy.url } }));
    await (await open()).prompt("say hi");
    expect(said()).toBe("Hello.\n\n> Free turns left this hour: 59\n\n");
  });
});

describe("the editor's files", () => {
  test("are read with their unsaved changes and edited in place, under the editor's name for the folder", async () => {
    const buffers = {};
    const script = [call("read_file", { path: "a.txt" }), edit("a.txt", "one", "two"), "Done."];
    const { open, cwd, userHome, sent } = await setUp(script, {
      files: { "a.txt": "one\n" },
      buffers,
      answers: ["once"],
    });
    const link = join(userHome, "link");
    symlinkSync(cwd, link, "junction");
    buffers[join(link, "a.txt")] = `one\nunsaved ${GROQ_KEY}\n`;
    await (await open({ cwd: link })).prompt("fix a.txt");
    expect(buffers).toEqual({ [join(link, "a.txt")]: `two\nunsaved ${GROQ_KEY}\n` });
    expect(sent()).toContain("unsaved");
    expect(sent()).not.toContain(GROQ_KEY);
  });

  test("keep a secret that has not been saved yet, whether read or attached", async () => {
    const buffers = {};
    const { open, cwd, uri, sent } = await setUp([call("read_file", { path: ".env" }), "Seen."], {
      files: { ".env": "PORT=1\n" },
      buffers,
    });
    buffers[join(cwd, ".env")] = "PORT=3000\nSMTP_PASSWORD=w1nter-Lake\n";
    const resource = { uri: `${uri(".env.local")}#L1-1`, text: "JWT_SECRET=summ3r-Hill" };
    await (await open()).prompt("fix the settings", { type: "resource", resource });
    expect(sent()).toMatch(/JWT_SECRET=\[REDACTED.*PORT=3000/);
    expect(sent()).not.toMatch(/w1nter-Lake|summ3r-Hill/);
  });

  test("do not shift the lines that a search finds on disk", async () => {
    const buffers = {};
    const files = { "a.txt": "before\nneedle\nafter\n" };
    const { open, cwd, sent } = await setUp([call("grep", { pattern: "needle" }), "Found."], {
      files,
      buffers,
    });
    buffers[join(cwd, "a.txt")] = "unsaved\nunsaved\nunsaved\n";
    await (await open()).prompt("fix the search");
    expect([sent().includes("before"), sent().includes("unsaved")]).toEqual([true, false]);
  });

  test("get back from an undo what had not been saved before the edit", async () => {
    const buffers = {};
    const options = { files: { "a.txt": "one\n" }, buffers, answers: ["once"] };
    const { open, cwd, read } = await setUp([edit("a.txt", "one", "two"), "Done."], options);
    const path = join(cwd, "a.txt");
    buffers[path] = "one\nunsaved\n";
    const { prompt } = await open();
    await prompt("fix a.txt");
    writeFiles(cwd, { "a.txt": buffers[path] });
    await prompt("/undo");
    expect(read("a.txt")).toBe("one\nunsaved\n");
  });

  test("come with a prompt as links or embedded, unless a rule hides them", async () => {
    const files = { "my notes.md": "LINKED", "hidden.txt": "x" };
    const homeFiles = { [SETTINGS]: '{"permissions": {"deny": ["read_file:hidden.txt"]}}' };
    const { open, uri, sent, said } = await setUp(["Seen."], { files, homeFiles });
    const embedded = (path, text) => ({ type: "resource", resource: { uri: uri(path), text } });
    const link = { type: "resource_link", name: "notes", uri: uri("my notes.md") };
    await (await open()).prompt(
      "compare",
      link,
      embedded("b.ts", "EMBEDDED"),
      embedded("hidden.txt", "HIDDEN"),
    );
    expect(["LINKED", "EMBEDDED", "HIDDEN"].map((word) => sent().includes(word))).toEqual([
      true,
      true,
      false,
    ]);
    expect(said()).toContain("hidden.txt was not attached");
  });
});

describe("an image", () => {
  const data = PNG.toString("base64");
  const image = { type: "image", mimeType: "image/png", data };

  test("is described by the vision model to one that cannot see", async () => {
    const { open, sent } = await setUp(["A RED DOT", "Fixed."]);
    await (await open()).prompt("fix this", image);
    expect([sent(0).includes(data), sent(1).includes(data), sent(1).includes("A RED DOT")]).toEqual([
      true,
      false,
      true,
    ]);
  });

  test("is refused when it is no picture, too large or one too many", async () => {
    const { prompt } = await (await setUp([])).open();
    const large = Buffer.concat([PNG, Buffer.alloc(4_000_000)]).toString("base64");
    await expect(prompt({ ...image, data: "AAAA" })).rejects.toThrow("is not a PNG");
    await expect(prompt({ ...image, data: large })).rejects.toThrow("Scale it down");
    await expect(prompt(...Array(6).fill(image))).rejects.toThrow("up to 5 images");
  });
});

describe("a session", () => {
  test("goes on outside the editor, and is listed and replayed in it", async () => {
    const script = [call("write_file", { path: "a", content: "x\n" }), "First.", "Second.", "Third."];
    const first = await setUp(script, { answers: ["once"] });
    const { cwd, env, sent } = first;
    const { sessionId, prompt, send } = await first.open();
    await prompt("write a");
    await send("session/close");
    const elsewhere = await openSession({ cwd, env, flags: { resume: sessionId } }, { onEvent() {} });
    await elsewhere.run("continue", { signal: new AbortController().signal });
    await elsewhere.close();

    const { request, open, said, calls } = await editor(first);
    expect((await request("session/list", { cwd })).sessions).toMatchObject([
      { sessionId, cwd, title: "write a" },
    ]);
    const loaded = await open({ sessionId }, "session/load");
    expect([said("user_message_chunk"), said()]).toEqual(["write acontinue", "First.Second."]);
    expect(calls()[0].content[0]).toEqual({
      type: "diff",
      path: join(cwd, "a"),
      oldText: null,
      newText: "x\n",
    });
    await loaded.prompt("continue");
    expect(sent()).toContain("Second.");
  });

  test("is not exported with a secret that has since been saved anywhere in the project", async () => {
    const { open, cwd } = await setUp(["It is w1nter-Lake."]);
    const { prompt } = await open();
    await prompt("say hi");
    writeFiles(cwd, { "api/.env": "SMTP_PASSWORD=w1nter-Lake" });
    await expect(prompt("/export talk.jsonl")).rejects.toThrow("holds a secret");
    expect(existsSync(join(cwd, "talk.jsonl"))).toBe(false);
  });

  test("runs and is cancelled apart from the others", async () => {
    const { open, groq } = await setUp([{ text: "Slow", hold: never() }, "Quick."]);
    const [slow, quick] = [await open(), await open()];
    const held = slow.prompt("say hi");
    await soon(() => expect(groq.chats).toHaveLength(1));
    expect(await quick.prompt("say hi")).toBe("end_turn");
    await slow.cancel();
    expect(await held).toBe("cancelled");
  });

  test("changes its mode and its model", async () => {
    const { open, groq, read } = await setUp([call("write_file", { path: "a", content: "x" }), "Done."]);
    const { send, prompt, modes, configOptions } = await open();
    const model = "openai/gpt-oss-20b";
    expect(modes.currentModeId).toBe("manual");
    expect(configOptions[1].options).toContainEqual({ value: model, name: model });
    await send("session/set_mode", { modeId: "edits" });
    const changed = await send("session/set_config_option", { configId: "model", value: model });
    expect(changed.configOptions.slice(0, 2)).toMatchObject([
      { currentValue: "edits" },
      { currentValue: model },
    ]);
    await prompt("write a");
    expect([read("a"), groq.chats[0].body.model]).toEqual(["x", model]);
    await expect(send("session/set_mode", { modeId: "yolo" })).rejects.toThrow("The modes are");
  });

  test("offers the slash commands that need no terminal, and the project's own", async () => {
    const files = { ".agents/commands/ship.md": "Fix version $1." };
    const script = [call("write_file", { path: "a", content: "x" }), "Done."];
    const { open, ofKind, sent, cwd, said } = await setUp(script, { files, answers: ["once"] });
    const { prompt } = await open();
    await soon(() => expect(ofKind("available_commands_update")).toHaveLength(1));
    const names = ofKind("available_commands_update")[0].availableCommands.map(({ name }) => name);
    expect(["undo", "ship", "exit"].map((name) => names.includes(name))).toEqual([true, true, false]);
    await prompt("/ship 2");
    expect([sent().includes("Fix version 2."), existsSync(join(cwd, "a"))]).toEqual([true, true]);
    await prompt("/undo");
    expect(existsSync(join(cwd, "a"))).toBe(false);
    await prompt("/undoo");
    expect(said()).toContain("Did you mean /undo?");
  });

  test.each([
    ["yes", "completed"],
    ["no", "failed"],
  ])("asks at its first prompt whether the project is trusted: %s", async (answer, status) => {
    const files = { [SETTINGS]: '{"permissions": {"mode": "edits"}}' };
    const script = [call("write_file", { path: "a", content: "x" }), "Done."];
    const { open, asked, calls, request, said } = await setUp(script, { files, answers: [answer, "no"] });
    const { prompt, sessionId } = await open();
    await prompt("write a");
    expect(asked[0].toolCall.content[0].content.text).toContain("set permissions.mode to edits");
    expect([calls()[1].status, said().includes("not trusted")]).toEqual([status, answer === "no"]);
    expect((await request("session/list", {})).sessions).toMatchObject([{ sessionId }]);
  });

  test("has the tools of the editor's MCP servers", async () => {
    const { open, groq } = await setUp(["Sunny."]);
    const { command, args } = fakeServer();
    await (await open({ mcpServers: [{ name: "sky", command, args, env: [] }] })).prompt("fix the forecast");
    expect(JSON.stringify(groq.chats[0].body.tools)).toContain("Tells whether it will rain.");
  });

  test("cannot open without a route, and an editor with a terminal is offered the way to one", async () => {
    const { hello, open } = await editor(machine(), { abilities: { auth: { terminal: true } } });
    expect(hello.authMethods).toMatchObject([{ type: "terminal", args: ["--login"] }]);
    await expect(open()).rejects.toMatchObject({
      code: -32000,
      message: expect.stringContaining("polycode login"),
    });
    expect((await editor(machine())).hello.authMethods).toEqual([]);
  });

  test("needs a folder that exists, and an id that is known", async () => {
    const { open, cwd } = await setUp([]);
    await expect(open({ cwd: "." })).rejects.toThrow("absolute");
    await expect(open({ cwd: join(cwd, "gone") })).rejects.toThrow("There is no folder");
    await expect(open({ sessionId: "../x" }, "session/load")).rejects.toThrow("not found");
  });
});

test("the hunks of a diff turn the old text into the new", () => {
  const line = fc.constantFrom("a\n", "b\n", "\n", "-- a/x\n", "++ b/x\n", "@@ \n", "[c\n", "\\d\n");
  const text = fc
    .tuple(fc.array(line, { maxLength: 3 }), fc.constantFrom("", "end"))
    .map((parts) => parts.flat().join(""));
  fc.assert(
    fc.property(text, text, (before, after) => {
      fc.pre(before !== after);
      const expected = [{ type: "diff", path: "x", oldText: before || null, newText: after }];
      expect(diffsOf(boundedDiff("x", before, after), (path) => path)).toEqual(expected);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("in plan mode the user picks an answer and accepts the plan, whose steps the editor then shows", async () => {
  const script = [
    call("ask_user", { question: "Which?", options: ["A", "B"] }),
    "Plan\n1. One\n2. Two",
    call("mark_done", { steps: [1] }),
    "Half done.",
  ];
  const { open, ofKind, sent } = await setUp(script, {
    answers: ["B", "edits"],
    flags: { permissionMode: "plan" },
  });
  expect(await (await open()).prompt("fix the parser")).toBe("end_turn");
  expect(sent()).toContain("The user answered: B");
  expect(
    ofKind("plan").map(({ entries }) => entries.map(({ content, status }) => `${content} ${status}`)),
  ).toEqual([
    ["One pending", "Two pending"],
    ["One completed", "Two pending"],
  ]);
  expect(ofKind("current_mode_update").at(-1).currentModeId).toBe("edits");
});
