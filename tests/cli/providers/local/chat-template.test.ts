import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { ChatTemplate } from "../../../../cli/providers/local/chat-template.ts";
import { templateOf } from "../../../support/fake-engine.ts";

const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8");
const CONVERSATION = JSON.parse(fixture("conversation.json"));
const open = (source) => new ChatTemplate(source, { bos_token: "<s>", eos_token: "</s>" });

afterEach(() => void vi.useRealTimers());

test("Qwen3 gets the prompt that its makers' template renders, with a tool's result raw", () => {
  const template = open(templateOf("qwen3"));
  expect(template.callSyntax).toBe("tagged");
  expect(template.render(CONVERSATION)).toBe(fixture("qwen3.txt"));
  expect(fixture("qwen3.txt")).toContain('<tool_response>\nconst a = "x";\n\tlog(a);\n</tool_response>');
});

test.each([1, 29])("SmolLM3 gets its makers' prompt but for the day, on day %i of the month", (day) => {
  vi.setSystemTime(new Date(2026, 11, day));
  const month = new Intl.DateTimeFormat(undefined, { month: "long" }).format();
  const template = open(templateOf("smollm3"));
  expect(template.callSyntax).toBe("in_text");
  expect(template.render(CONVERSATION)).toBe(fixture("smollm3.txt").replace("29 December", month));
});

test("a template that knows neither tools nor a system prompt, and demands that roles alternate, is taught", () => {
  const template = open(`{%- for m in messages -%}
    {%- if (m.role == "user") != (loop.index0 % 2 == 0) -%}{{ raise_exception("Roles must alternate") }}{%- endif -%}
    [{{ m.role }}]{{ m.content }}
  {%- endfor -%}`);
  const messages = [...CONVERSATION.messages, { role: "user", text: "Quickly." }];
  const prompt = template.render({ ...CONVERSATION, messages });
  expect(prompt).toMatch(/^\[user\]Be brief\.\n\nYou have these tools:\n\{"name": "read_file"/);
  expect(prompt.slice(prompt.lastIndexOf("[assistant]"))).toBe(
    '[assistant]I will look.\n<tool_call>\n{"name": "read_file", "arguments": {"path": "é.js"}}\n</tool_call>' +
      '[user]<tool_response>\nconst a = "x";\n\tlog(a);\n</tool_response>\n\nQuickly.',
  );
});

test.each([
  ["<function={{ c.function.name }}>", "own"],
  ["@call {{ c.function.name }}", "taught"],
])("a template that writes a call as %s is %s", (call, syntax) => {
  const source = `{{ tools | tojson }}{% for m in messages %}{% for c in m.tool_calls or [] %}${call}{% endfor %}{% endfor %}`;
  expect(open(source).callSyntax).toBe(syntax);
});

test("a thought that the template opens is closed", () => {
  expect(open("{{ 'Assistant: <think>\\n' }}").render(CONVERSATION)).toBe(
    "Assistant: <think>\n\n</think>\n\n",
  );
});

test("a template that cannot be run is refused at once", () => {
  expect(() => open("{{ messages | unheard_of }}")).toThrow("unheard_of");
});
