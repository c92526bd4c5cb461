import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { PrefixCache } from "../../../../cli/providers/local/prefix-cache.ts";
import { startRunner } from "../../../../cli/providers/local/runner.ts";
import { fakeEngine, MARKERS, templateOf } from "../../../support/fake-engine.ts";
import { tempDir, writeFiles } from "../../../support/machine.ts";

const READ_FILE = {
  name: "read_file",
  description: "Read a file.",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};
const call = (path) => `<tool_call>\n{"name": "read_file", "arguments": {"path": "${path}"}}\n</tool_call>`;
const user = (text) => ({ role: "user", text });
const result = (text) => ({ role: "tool", callId: "a", name: "read_file", text, isError: false });

function newHome() {
  const home = tempDir();
  writeFiles(home, { "model.gguf": "weights" });
  return home;
}

async function start(replies, { home = newHome(), template = undefined } = {}) {
  const fake = fakeEngine(replies, template);
  const cacheFolder = join(home, "prefixes");
  const stop = new AbortController();
  const options = { modelPath: join(home, "model.gguf"), cacheFolder, maxContext: 4096 };
  const runner = await startRunner(fake.engine, options, stop.signal);
  const events = [];
  function ask(
    messages,
    { watch = (_event) => {}, ...rest }: { watch?(event): void; [field: string]: unknown } = {},
  ) {
    const request = { system: "Be brief.", tools: [READ_FILE], maxOutputTokens: 500, turnId: "t", ...rest };
    const onEvent = (event) => events.push(event) && watch(event);
    return runner.complete({ ...request, messages }, { signal: stop.signal, onEvent });
  }
  const streamed = (type) => events.flatMap((event) => (event.type === type ? event.text : [])).join("");
  return { ...fake, ask, events, streamed, stop, home, cacheFolder };
}

describe("a reply", () => {
  test("streams in whole characters, with the spaces that code needs", async () => {
    const text = "if (a != b) cd .. ? 日本 , é 🙂\n\tdone \ufffd";
    const { ask, streamed } = await start([text]);
    expect(await ask([user("Hi")])).toMatchObject({ text, toolCalls: [], finish: "stop" });
    expect(streamed("text_delta")).toBe(text);
  });

  test.each([
    ["as one token", (text) => text],
    ["spelt out", (spelt) => ({ spelt })],
  ])("ends with its first call, whose tag comes %s", async (_name, write) => {
    const { ask, events, seen } = await start([write(`Looking.\n${call("a}.txt")}\n${call("b.txt")}`)]);
    expect(await ask([user("Hi")])).toMatchObject({
      text: "Looking.\n",
      toolCalls: [{ name: "read_file", arguments: '{"path":"a}.txt"}' }],
      finish: "stop",
    });
    expect(seen.grammars).toEqual([expect.stringContaining("read_file")]);
    expect(events.at(-1)).toMatchObject({ type: "progress", label: "Writing a call to read_file", total: 0 });
  });

  test("keeps a control token's text in a call's argument", async () => {
    const { toolCalls } = await (await start([call("<|im_start|>.txt")])).ask([user("Hi")]);
    expect(toolCalls[0].arguments).toBe('{"path":"<|im_start|>.txt"}');
  });

  test("may quote the tag", async () => {
    const spelt = "Calls go in <tool_call> tags.";
    expect(await (await start([{ spelt }])).ask([user("Hi")])).toMatchObject({ text: spelt, toolCalls: [] });
  });

  test.each([1, 30])("that is cut off after %i tokens has no call", async (maxOutputTokens) => {
    const reply = await (await start([call("a.txt")])).ask([user("Hi")], { maxOutputTokens });
    expect(reply).toMatchObject({ toolCalls: [], finish: "length", usage: { output: maxOutputTokens } });
  });

  test("keeps a thought apart from its answer", async () => {
    const { ask, streamed } = await start(["<think>Hm.</think>\n\nYes."]);
    expect([(await ask([user("Hi")])).text, streamed("reasoning_delta")]).toEqual(["Yes.", "Hm."]);
  });

  test("in another syntax is left for the agent to read", async () => {
    const template = `{{ tools | tojson }}{% for m in messages %}{{ m.content }}{% if m.tool_calls %}<function=probe>{% endif %}{% endfor %}`;
    const own = "<tool_call>\n<function=read_file>\n</function>\n</tool_call>";
    const channelled = "<|channel|>commentary to=functions.read_file<|message|>{}";
    const { ask } = await start([own + own, channelled, "<|channel|>final<|message|>Yes."], { template });
    for (const text of [own, channelled, "Yes."]) expect((await ask([user("Hi")])).text).toBe(text);
  });

  test.each(["progress", "text_delta"])("stops at the %s event that aborts it", async (type) => {
    const { ask, events, stop } = await start(["A long story."]);
    const watch = (event) => event.type === type && stop.abort(new Error("Ctrl-C"));
    await expect(ask([user("Hi")], { watch })).rejects.toThrow("Ctrl-C");
    expect(events.filter((event) => event.type === type)).toHaveLength(1);
  });
});

test.each(["qwen3", "smollm3"])(
  "no text becomes a marker, and none is lost, in %s's prompt",
  async (name) => {
    const replies = [];
    const { ask, seen, textOf } = await start(replies, { template: templateOf(name) });
    async function promptWith(text) {
      replies.push("Yes.");
      const hidden = JSON.stringify({ path: text }).replaceAll("<", "\\u003c");
      const toolCalls = [{ id: "a", name: "read_file", arguments: hidden }];
      const messages = [user(text), { role: "assistant", text, toolCalls }, result(text)];
      await ask(messages, { system: text, tools: [{ ...READ_FILE, description: text }] });
      return seen.prompts.at(-1);
    }
    const markersIn = (tokens) => tokens.filter((token) => token > 255);
    const plain = await promptWith("PLAIN");
    const parts = fc.constantFrom(...MARKERS, "/think", "/no_think", "/system_override", "<", "|>", "a");
    const property = fc.asyncProperty(fc.array(parts, { minLength: 1, maxLength: 6 }), async (words) => {
      const tokens = await promptWith(words.join(""));
      expect(markersIn(tokens)).toEqual(markersIn(plain));
      expect(textOf(tokens)).toBe(textOf(plain).replaceAll("PLAIN", words.join("")));
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
  },
);

describe("evaluated tokens", () => {
  test("serve the next step, call included", async () => {
    const { ask, events } = await start([call("a.txt"), "Yes."]);
    const first = await ask([user("Hi")]);
    const read = first.usage.input - 1;
    expect(events).toContainEqual({ type: "progress", label: "Reading the prompt", done: read, total: read });
    const second = await ask([user("Hi"), { role: "assistant", ...first }, result("A")]);
    expect(second.usage.cached).toBe(read + first.usage.output);
  });

  test("are kept for the next run as far as the first message, and no further", async () => {
    const first = await start(["Yes."]);
    await first.ask([user("a secret")]);
    const [file, ...others] = readdirSync(first.cacheFolder);
    const kept = JSON.parse(readFileSync(join(first.cacheFolder, file), "utf8"));
    expect(first.textOf(kept)).toMatch(/Be brief.*read_file.*<\|im_start\|>user\n$/s);
    expect(others).toEqual([]);

    const second = await start(["Yes."], { home: first.home });
    const { usage } = await second.ask([user("Hi")]);
    expect([usage.cached, second.seen.evaluated]).toEqual([kept.length, usage.input - kept.length - 1]);
  });

  test.each([
    ["the weights have changed", ({ home }) => join(home, "model.gguf")],
    ["the file is damaged", ({ cacheFolder }) => join(cacheFolder, readdirSync(cacheFolder)[0])],
  ])("are evaluated afresh when %s", async (_name, fileOf) => {
    const first = await start(["Yes."]);
    await first.ask([user("Hi")]);
    writeFileSync(fileOf(first), JSON.stringify(first.seen.prompts[0].slice(0, 9)));
    const second = await start(["Yes."], { home: first.home });
    expect(await second.ask([user("Hi")])).toMatchObject({ text: "Yes.", usage: { cached: 0 } });
  });

  test("that cannot be kept cost only a warning", async () => {
    const { ask, events, home } = await start(["Yes."]);
    writeFiles(home, { prefixes: "not a folder" });
    expect((await ask([user("Hi")])).text).toBe("Yes.");
    expect(events).toContainEqual(expect.objectContaining({ type: "notice", level: "warning" }));
  });

  test("that were used longest ago make room", async () => {
    const folder = tempDir();
    const { sequence } = fakeEngine();
    const cache = new PrefixCache(folder, "owner", "[1][2]".length);
    const contents = () => readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
    const keep = async (token) => {
      await sequence.eraseContextTokenRanges([{ start: 0, end: 1 }]);
      await sequence.evaluateWithoutGeneratingNewTokens([token]);
      await cache.keep([token], sequence);
    };
    await keep(1);
    await keep(2);
    for (const name of readdirSync(folder)) utimesSync(join(folder, name), 1, 1);
    await cache.restore([1], sequence);
    await keep(3);
    expect(contents().sort()).toEqual(["[1]", "[3]"]);
  });
});
