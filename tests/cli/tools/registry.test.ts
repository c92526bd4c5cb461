import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test, vi } from "vitest";
import { offeredTo } from "../../../shared/agent/tool.ts";
import { PNG } from "../../support/fake-groq.ts";
import { guarded } from "../../support/safety.ts";
import { registerScriptTool, testToolbox } from "../../support/toolbox.ts";

test("offers the nine tools with their documented arguments, and their effects", async () => {
  const tools = offeredTo({ id: "", small: true }, (await testToolbox({ vision: {} })).tools);
  const signatures = tools.map(({ name, prepare, parameters: { properties, required } }) => {
    const names = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
    const { effects } = prepare(Object.fromEntries(required.map((key) => [key, "a"])));
    return `${effects.map(({ type }) => type)} ${name}(${names.join(", ")})`;
  });
  expect(signatures).toEqual([
    "command bash(command, timeout?)",
    "read read_file(path, offset?, limit?, symbol?)",
    "write write_file(path, content)",
    "write edit_file(path, old_text, new_text, replace_all?)",
    "read glob(pattern)",
    "read grep(pattern, path?)",
    "read describe_image(path, question?)",
    "url fetch_url(url)",
    "unknown web_search(query)",
  ]);
});

test("a rule or hook for a tool that does not exist gets a warning", async () => {
  const names = (await testToolbox()).tools.map(({ name }) => name);
  const permissions = {
    deny: [...names, "bsh:rm *", "Read:.env", "mcp__files__move", "mcp__5_files__move"],
    allow: ["web_*", "use_skill"],
  };
  const hooks = { preToolUse: [{ command: "true", tools: ["run_shell", "Edit|Write"] }] };
  const { notices } = await testToolbox({ settings: { permissions, hooks } });
  expect(notices).toEqual([expect.stringContaining("no tool is named bsh, Edit|Write.")]);
});

test("a new tool that runs commands meets the rules and hooks of bash", async () => {
  registerScriptTool();
  const permissions = { allow: ["bash:echo *", "run_script:x"], deny: ["bash:git push"] };
  const hooks = { preToolUse: [{ command: "! grep -q forbidden || exit 2", tools: ["bash"] }] };
  const { call, notices } = await guarded({ settings: { permissions, hooks, sandbox: { enabled: false } } });
  expect(notices).toEqual([]);
  expect(await call("run_script", { lines: ["echo a", "echo b"] })).toMatchObject({ text: "a\nb" });
  const verdicts = [];
  for (const line of ["touch a", "git push", "cat ~/.ssh/id_rsa", "echo forbidden"])
    verdicts.push((await call("run_script", { lines: ["echo a", line] })).approval);
  expect(verdicts).toEqual(["denied", "blocked", "blocked", "blocked"]);
});

test("a call that declares no command cannot run one", async () => {
  registerScriptTool({ effects: () => [] });
  const { call } = await guarded({ flags: { allowAll: true } });
  await expect(call("run_script", { lines: ["true"] })).rejects.toThrow("declared no command");
});

test("every effect of a call is judged, and one question shows all its changes", async () => {
  const write = (path) => ({ type: "write", path, preview: async () => ({ before: "", after: "new\n" }) });
  registerScriptTool({ effects: ({ lines }) => lines.map(write) });
  const settings = { permissions: { deny: ["edit_file:vendor/**"] } };
  const { admit, asked } = await guarded({ settings, answers: [{ answer: "once" }] });
  expect((await admit("run_script", { lines: ["a", "vendor/b"] })).approval).toBe("blocked");
  expect((await admit("run_script", { lines: ["a", "b"] })).approval).toBe("approved");
  expect(asked).toMatchObject([{ subject: "a, b", diff: expect.stringMatching(/b\/a\n.*\n--- a\/b/s) }]);
});

test.each(["gpt-oss-120b", "other"])(
  "the tools of %s cost at most 660 tokens as Chat Completions JSON",
  async (id) => {
    const tools = offeredTo({ id }, (await testToolbox()).tools);
    const wire = tools.map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    }));
    expect(countTokens(JSON.stringify(wire))).toBeLessThanOrEqual(660);
  },
);

describe("describe_image", () => {
  const vision = { info: { maxOutputTokens: 500 } };
  const files = { "shot.jpg": PNG, "fake.png": "text", "huge.png": Buffer.concat([PNG], 3_750_001) };

  test("asks the vision model, with the type that the content has", async () => {
    const { call } = await testToolbox({ files, vision });
    const complete = vi.fn(async () => ({ text: "Red.\n" }));
    const output = await call("describe_image", { path: "shot.jpg", question: "Colour?" }, { complete });
    expect(output).toEqual({ text: "Red." });
    const images = [{ mediaType: "image/png", base64: PNG.toString("base64") }];
    expect(complete.mock.calls).toMatchObject([[{ text: "Colour?", images, maxOutputTokens: 500 }, vision]]);
  });

  test.each([
    ["fake.png", "not a PNG, JPEG, GIF or WebP"],
    ["huge.png", "over the limit of 3750000 bytes"],
    ["missing.png", "does not exist"],
    ["../shot.png", "outside the working folder"],
    ["shot.jpg", "no model that reads images"],
  ])("explains why it cannot send %s", async (path, message) => {
    const { call } = await testToolbox({ files });
    await expect(call("describe_image", { path })).rejects.toThrow(message);
  });
});
