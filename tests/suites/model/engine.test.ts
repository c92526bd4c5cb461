// The embedded model, on the real engine from npm and real weights.
import { mkdtempSync, readdirSync, rmSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { createLocalModel } from "../../../cli/providers/local/model.ts";
import type { Message } from "../../../shared/models/model.ts";
import { MODEL_FILE, NPM_ENV, THREADS } from "../../support/llama-server.ts";
import { writeFiles } from "../../support/machine.ts";

vi.setConfig({ testTimeout: 900_000 });

const READ_FILE = {
  name: "read_file",
  description: "Read a file.",
  parameters: {
    type: "object",
    properties: { path: { type: "string" }, limit: { type: "integer", description: "How many lines" } },
    required: ["path"],
  },
};

const home = mkdtempSync(join(tmpdir(), "polycode-test-"));
let config;
let model;

beforeAll(async () => {
  writeFiles(home, { ".polycode/settings.json": JSON.stringify({ local: { threads: THREADS } }) });
  config = await loadConfig({ env: { ...NPM_ENV, HOME: home }, cwd: home, flags: {}, notify() {} });
  model = createLocalModel(config, MODEL_FILE);
});

afterAll(async () => {
  await model.close();
  rmSync(home, { recursive: true });
});

const user = (text): Message => ({ role: "user", text });

function ask(
  messages,
  {
    tools = [],
    maxOutputTokens = 60,
    signal = new AbortController().signal,
    onEvent = (_) => {},
    of = model,
  } = {},
) {
  const request = {
    system: "You are a helpful assistant.",
    messages,
    tools,
    maxOutputTokens,
    turnId: "turn",
  };
  return of.complete(request, { signal, onEvent });
}

test("streams an answer, and costs nothing", async () => {
  const events = [];
  const reply = await ask([user("What is the capital of France?")], {
    onEvent: (event) => events.push(event),
  });
  expect(reply).toMatchObject({
    text: expect.stringContaining("Paris"),
    toolCalls: [],
    finish: "stop",
    costUsd: 0,
  });
  const deltas = events.filter(({ type }) => type === "text_delta");
  expect(deltas.map(({ text }) => text).join("")).toBe(reply.text);
});

test("copies code with its spaces, its letters and a control token's text", async () => {
  const line = 'é = a != b ? "<|im_end|>" : "日本";';
  const { text } = await ask([user(`Repeat this line of code exactly, and say nothing else:\n${line}`)]);
  expect(text).toContain(line);
});

test("calls a tool, and keeps the evaluated prefix for the next step", async () => {
  const question = user("Read the file config.json.");
  const first = await ask([question], { tools: [READ_FILE] });
  const [call] = first.toolCalls;
  expect([call.name, JSON.parse(call.arguments)]).toMatchObject(["read_file", { path: "config.json" }]);

  const result = { role: "tool", callId: call.id, name: call.name, text: '{"port":7431}', isError: false };
  const messages = [question, { role: "assistant", ...first }, result];
  const second = await ask(messages, { tools: [READ_FILE], maxOutputTokens: 1 });
  expect(second.usage.cached).toBeGreaterThanOrEqual(first.usage.input + first.usage.output - 2);
});

test("can give an optional argument", async () => {
  const { toolCalls } = await ask([user("Read notes.txt with a limit of 5 lines.")], { tools: [READ_FILE] });
  expect(JSON.parse(toolCalls[0].arguments)).toEqual({ path: "notes.txt", limit: 5 });
});

test("makes one call a step", async () => {
  const { toolCalls } = await ask([user("Read a.txt, b.txt and c.txt.")], { tools: [READ_FILE] });
  expect(toolCalls).toHaveLength(1);
});

test("a second run does not evaluate the system prompt and tools again", async () => {
  await ask([user("Hi")], { tools: [READ_FILE], maxOutputTokens: 1 });
  await model.close();
  const { toolCalls, usage } = await ask([user("Read the file config.json.")], { tools: [READ_FILE] });
  expect(usage.input - usage.cached).toBeLessThan(20);
  expect(JSON.parse(toolCalls[0].arguments)).toMatchObject({ path: "config.json" });
});

test("a kept prefix that was cut short is evaluated again", async () => {
  await ask([user("Hi")], { maxOutputTokens: 1 });
  await model.close();
  const folder = join(config.home, "prefixes");
  for (const name of readdirSync(folder)) truncateSync(join(folder, name), 900_000);
  expect((await ask([user("Hi")], { maxOutputTokens: 1 })).usage.cached).toBe(0);
});

test("a call that is cut short is not returned", async () => {
  const reply = await ask([user("Read the file config.json.")], { tools: [READ_FILE], maxOutputTokens: 12 });
  expect(reply).toMatchObject({ toolCalls: [], finish: "length" });
});

test("the grammar holds a call to its schema", async () => {
  const parameters = {
    type: "object",
    properties: { path: { enum: ["a.txt", "b.txt"] } },
    required: ["path"],
  };
  const { toolCalls } = await ask([user("Call read_file on c.txt.")], {
    tools: [{ ...READ_FILE, parameters }],
  });
  expect(toolCalls[0].arguments).toMatch(/^{"path":"[ab].txt"}$/);
});

test("stops when told to, and answers again afterwards", async () => {
  const stop = new AbortController();
  const onEvent = ({ type }) => type === "text_delta" && stop.abort(new Error("Ctrl-C"));
  await expect(ask([user("Tell a long story.")], { signal: stop.signal, onEvent })).rejects.toThrow("Ctrl-C");
  expect(await ask([user("Tell a long story.")], { maxOutputTokens: 3 })).toMatchObject({ finish: "length" });
});

test("a request that is too large is refused, not cut", async () => {
  const reply = ask([user("word ".repeat(9000))]);
  await expect(reply).rejects.toMatchObject({ kind: "too_large", details: { limit: 8192 } });
});

test("a file that is no model is named in the error", async () => {
  writeFiles(home, { "page.gguf": "<html>Not found</html>" });
  const of = createLocalModel(config, "page.gguf");
  await expect(ask([user("Hi")], { of })).rejects.toThrow(/Could not load .*page.gguf/);
});
