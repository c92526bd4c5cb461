import { describe, expect, test } from "vitest";
import * as z from "zod/mini";
import { defineTool } from "../../../shared/agent/tool.ts";
import { fileTools } from "../../../shared/files/tools.ts";
import { ModelError } from "../../../shared/models/model.ts";
import { openGuard, scriptedModel, testAgent } from "../../support/scripted-model.ts";
import { memoryWorkspace, SECRET } from "../../support/toolbox.ts";

const tool = (name, run) =>
  defineTool({ name, description: name, effects: () => [], schema: z.object({}), subject: () => name, run });
const read = (path = "a") => ({ calls: [["read_file", { path }]] });
const lastText = (request) => request.messages.at(-1).text;

function setUp(script, { tools = [], ...options } = {}) {
  const { workspace, files } = memoryWorkspace({ a: "alpha\n", key: `KEY=${SECRET}\n` });
  const model = scriptedModel(script);
  return { model, files, ...testAgent(model, { tools: [...fileTools(workspace), ...tools], ...options }) };
}

test("a turn records each step and adds up its totals", async () => {
  const usage = { usage: { input: 400, output: 10 }, costUsd: 0.25 };
  const { run, stored, model } = setUp([
    { ...read(), ...usage },
    { text: "It says alpha.", ...usage },
  ]);
  expect(await run("read a")).toEqual({
    result: "It says alpha.",
    is_error: false,
    stop_reason: "done",
    cost_usd: 0.5,
    tokens: { input: 800, output: 20 },
    reliability: { tool_calls: 1, repaired: 0, parse_errors: 0, gave_up: false },
    fell_back_to: [],
    changed_files: [],
    denied: 0,
    substrate: "agent",
    provider: "scripted",
    model: "scripted",
  });
  expect(stored.map(({ type }) => type)).toEqual([
    "prompt",
    "frame",
    "message",
    "tool_call",
    "tool_result",
    "message",
    "turn_end",
  ]);
  expect(lastText(model.requests[1])).toContain("alpha");
});

describe("substrates", () => {
  test("a general question gets no tools, but not once there has been agent work", async () => {
    const { run, model } = setUp(["A function.", "Done.", "As I said."]);
    for (const prompt of ["what is a closure", "fix the bug", "what is a closure"]) await run(prompt);
    expect(model.requests.map(({ tools }) => tools.length)).toEqual([0, 4, 4]);
  });

  test("a vague request costs no request, and its answer is joined to it with guidance last", async () => {
    const { run, model } = setUp(["Built."]);
    const { result: question, ...asked } = await run("make me a website");
    expect(asked).toMatchObject({ stop_reason: "needs_input", is_error: false, substrate: "ask" });
    await run("a bakery");
    const [{ messages }] = model.requests;
    expect(messages).toHaveLength(1);
    expect(messages[0].text).toContain(`make me a website\n\nQ: ${question}\nA: a bakery\n\n<guidance>`);
  });
});

describe("guards", () => {
  test("a prompt with a key reaches neither the model nor the log", async () => {
    const { run, stored, events } = setUp([]);
    expect(await run(`use ${SECRET}`)).toMatchObject({
      stop_reason: "secret_blocked",
      result: expect.stringContaining("login"),
    });
    expect(stored).toEqual([]);
    expect(JSON.stringify(events)).not.toContain(SECRET);
  });

  test("a key in a file or an attachment is redacted", async () => {
    const { run, model, events } = setUp([read("key"), "Done."]);
    await run("look", { attachments: [{ name: "stdin", text: SECRET }] });
    expect(JSON.stringify([model.requests, events])).not.toContain(SECRET);
  });

  test("a repaired call is permitted like any other, and a denial is told to the model", async () => {
    const guard = { ...openGuard, admitCall: async () => ({ approval: "denied", reason: "Not allowed." }) };
    const { run, model, files } = setUp(
      ['<function=write={"file": "b", "content": "x"}</function>', "I may not."],
      { guard },
    );
    expect(await run("write b")).toMatchObject({ denied: 1, reliability: { tool_calls: 1, repaired: 1 } });
    expect(lastText(model.requests[1])).toBe("Not allowed.");
    expect(files.has("b")).toBe(false);
  });

  test("nothing runs once the log cannot be written", async () => {
    const store = ({ type }) => {
      if (type === "tool_call") throw new Error("Disk full.");
    };
    const { run, files } = setUp([{ calls: [["write_file", { path: "b", content: "x" }]] }], { store });
    expect(await run("write b")).toMatchObject({ stop_reason: "error", result: "Disk full." });
    expect(files.has("b")).toBe(false);
  });
});

describe("an unreliable model", () => {
  const bad = (n) => ({ calls: [["nonsense", { n }]] });
  const rejected = (failedGeneration?) =>
    new ModelError("bad_tool_call", "missing properties: 'path'", { failedGeneration });

  test("is told of one bad call and goes on", async () => {
    const { run } = setUp([bad(1), bad(2), read(), bad(3), "Done."]);
    expect(await run("go")).toMatchObject({
      stop_reason: "done",
      reliability: { tool_calls: 4, parse_errors: 3, gave_up: false },
    });
  });

  test("has a call recovered from the provider's error", async () => {
    const { run, model } = setUp([rejected('<function=read={"file_path": "a"}</function>'), "Done."]);
    expect((await run("go")).reliability).toEqual({
      tool_calls: 1,
      repaired: 1,
      parse_errors: 0,
      gave_up: false,
    });
    expect(lastText(model.requests[1])).toContain("alpha");
  });

  describe.each(["Failed to parse tool call arguments as JSON", "Failed to call a function."])(
    "whose call the provider cut off, saying %j",
    (complaint) => {
      test.each([
        '{"name": "write_file", "arguments": {"path":"a","content":"al"}',
        '{"name": "edit_file", "arguments": {"path":"a","old_text":"alpha","new_text":"be"}',
        '<function=write_file>{"path":"a","content":"al"}',
        '{"path":"a","content":"al"}',
      ])("changes nothing and is asked again with more room: %s", async (failedGeneration) => {
        const cut = new ModelError("bad_tool_call", complaint, { failedGeneration });
        const { run, model, files } = setUp([read(), cut, "I could not."]);
        await run("go");
        expect(String(Buffer.from(files.get("a")))).toBe("alpha\n");
        expect(lastText(model.requests[2])).toMatch(/cut off|ran out of room/);
        expect(model.requests[2].maxOutputTokens).toBeGreaterThan(model.requests[1].maxOutputTokens * 2);
      });
    },
  );

  test("is given the provider's complaint when there is nothing to recover", async () => {
    const { run, model } = setUp([rejected(), "Done."]);
    expect((await run("go")).reliability.parse_errors).toBe(1);
    expect(lastText(model.requests[1])).toContain("missing properties: 'path'");
  });

  test("is replaced after three failures, and the turn ends when its successor fails too", async () => {
    const models = [
      scriptedModel([bad(1), rejected(), ""]),
      scriptedModel([bad(1), bad(2), bad(3)], { id: "second" }),
    ];
    const { run } = testAgent(models, { tools: [tool("look", async () => ({ text: "" }))] });
    expect(await run("go")).toMatchObject({
      stop_reason: "unreliable_model",
      fell_back_to: ["second"],
      reliability: { parse_errors: 5, gave_up: true },
    });
  });

  test("is warned and then stopped when it repeats a call", async () => {
    const { run, model } = setUp(Array(5).fill(read("missing")));
    expect((await run("go")).stop_reason).toBe("unreliable_model");
    expect(lastText(model.requests[3])).toContain("repeated");
  });

  test("answers without tools from what it found, when it is stopped for repeating", async () => {
    const { run, model, stored } = setUp([...Array(5).fill(read()), "It says alpha."]);
    expect((await run("What is in a?")).stop_reason).toBe("unreliable_model");
    expect(model.requests[5]).toMatchObject({
      tools: [],
      maxOutputTokens: 256,
      messages: [{ role: "user", text: 'Output of read_file {"path":"a"}:\nalpha\n\nWhat is in a?' }],
    });
    expect(stored.at(-2)).toMatchObject({ type: "message", text: "It says alpha." });
  });

  test("is still reported as repeating when that last request fails", async () => {
    const { run } = setUp([...Array(5).fill(read()), rejected()]);
    expect((await run("go")).result).toContain("kept repeating");
  });

  test("is named as the proxy reported it", async () => {
    const { run } = setUp([...Array(5).fill({ ...read(), model: "chosen" }), "It says alpha."]);
    expect((await run("go")).result).toBe("chosen kept repeating the same call.");
  });

  test("is corrected when it writes a tool's result itself", async () => {
    const { run, model } = setUp(["<tool_response>\nalpha\n</tool_response>", "Done."]);
    expect((await run("go")).result).toBe("Done.");
    expect(lastText(model.requests[1])).toContain("Do not write a tool's result");
  });

  test("may repeat a check between different attempts", async () => {
    const attempts = [1, 2, 3, 4, 5, 6].flatMap((n) => [read(`missing-${n}`), read()]);
    expect((await setUp([...attempts, "Done."]).run("go")).stop_reason).toBe("done");
  });
});

describe("bounds and control", () => {
  test("the step limit ends a turn", async () => {
    expect(await setUp([read("1"), read("2")], { maxSteps: 2 }).run("go")).toMatchObject({
      stop_reason: "max_steps",
      is_error: true,
    });
  });

  test("an answer that is cut off is continued, with more room", async () => {
    const { run, model } = setUp([{ text: "One, t", finish: "length" }, "wo."]);
    expect((await run("count")).result).toBe("One, two.");
    expect(model.requests[1].maxOutputTokens).toBeGreaterThan(model.requests[0].maxOutputTokens);
  });

  test("an interruption gives every call a result, and runs no more of them", async () => {
    const turn = new AbortController();
    const stop = tool("stop", async (_input, { signal }) => {
      turn.abort();
      signal.throwIfAborted();
    });
    const calls = [
      ["stop", {}],
      ["write_file", { path: "b", content: "x" }],
    ];
    const { run, eventsOf, files } = setUp([{ calls }], { tools: [stop] });
    expect((await run("go", { signal: turn.signal })).stop_reason).toBe("interrupted");
    expect(eventsOf("tool_result").map(({ text }) => text)).toEqual(
      Array(2).fill("Interrupted by the user."),
    );
    expect(files.has("b")).toBe(false);
  });

  test("a request that was stopped before any reply is not passed off as part of the next", async () => {
    const turn = new AbortController();
    const stop = () => {
      turn.abort();
      turn.signal.throwIfAborted();
    };
    const { run, model } = setUp([stop, "Listed."]);
    await run("delete the files", { signal: turn.signal });
    await run("list the files");
    expect(model.requests.at(-1).messages.map(({ text }) => text)).toEqual([
      "delete the files",
      "[The user stopped that request before it was carried out. Go on with it only if asked to.]",
      "list the files",
    ]);
  });

  test("nor is one that failed", async () => {
    const { run, model } = setUp([new ModelError("auth", "Refused."), "Listed."]);
    await run("delete the files");
    await run("list the files");
    expect(model.requests[1].messages[1].text).toContain("That request failed before it was carried out");
  });

  test.each([
    ["interrupted", (turn) => turn.abort()],
    ["error", () => new ModelError("unavailable", "The stream broke off.")],
  ])("an answer that ends as %s is kept as far as it came", async (ending, end) => {
    const turn = new AbortController();
    const begin = (_request, { onEvent }) => {
      onEvent({ type: "text_delta", text: "First, open the" });
      return end(turn);
    };
    const dead = ending === "error" ? [end(), end()] : [];
    const { run, model, stored } = setUp([begin, ...dead, "Then close it."]);
    expect((await run("go", { signal: turn.signal })).stop_reason).toBe(ending);
    expect(stored.at(-2)).toMatchObject({ type: "message", text: "First, open the", stopped: true });
    await run("go on");
    expect(model.requests.at(-1).messages.slice(1, 3)).toMatchObject([
      { role: "assistant", text: "First, open the" },
      { text: expect.stringContaining("before it was finished") },
    ]);
  });

  test("reasoning goes back with its call, repaired or not, until the turn ends", async () => {
    const reasoning = { field: "reasoning", model: "scripted", text: "Look first." };
    const { run, model } = setUp([{ calls: [["read", { file: "a" }]], reasoning }, "Done.", "Again."]);
    await run("go");
    await run("more");
    expect(model.requests.slice(1).map(({ messages }) => messages[1].reasoning)).toEqual([
      reasoning,
      undefined,
    ]);
  });

  test("a session that died between a call and its result resumes with the pair whole", async () => {
    const first = setUp([read(), "Done."]);
    await first.run("go");
    const { run, model } = setUp(["Resumed."], { past: first.stored.slice(0, 4) });
    await run("continue");
    expect(model.requests[0].messages.map(({ role }) => role)).toEqual([
      "user",
      "assistant",
      "tool",
      "user",
      "user",
    ]);
  });

  test("text typed during a turn joins it, even after what would have been the answer", async () => {
    const typing = (text, reply) => () => agent.steer(text) && reply;
    const { run, agent, model } = setUp([
      typing("use tabs", read()),
      typing("and b", "Done."),
      typing(SECRET, "Both."),
      "End.",
    ]);
    await run("go");
    expect(model.requests.slice(1, 3).map(lastText)).toEqual(["use tabs", "and b"]);
    expect(JSON.stringify(model.requests)).not.toContain(SECRET);
    expect(agent.steer("too late")).toBe(false);
  });
});

describe("sub-agents", () => {
  const delegating = (name, allows) =>
    tool(name, async (_input, { delegate }) => ({
      text: await delegate({ name, systemPrompt: name, allows }, "task"),
    }));
  const call = (name) => ({ calls: [[name, {}]] });

  test("keep their steps out of the parent's context, and never gain a tool", async () => {
    const tools = [delegating("reader", (name) => name !== "write_file"), delegating("anything", () => true)];
    const { run, model, stored } = setUp(
      [call("reader"), call("anything"), read(), "Inner.", "Outer.", "Done."],
      { tools },
    );
    await run("go");
    expect(model.requests[2].tools.map(({ name }) => name)).not.toContain("write_file");
    expect(model.requests[5].messages.map(({ text }) => text)).toEqual(["go", "", "Outer."]);
    expect(stored.find(({ name }) => name === "read_file").agent).toBe("anything");
  });

  test("go only so deep", async () => {
    const { run, model } = setUp([...Array(3).fill(call("deeper")), "a", "b", "c"], {
      tools: [delegating("deeper", () => true)],
    });
    await run("go");
    expect(lastText(model.requests[3])).toContain("only 2 deep");
  });
});
