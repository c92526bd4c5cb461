import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CallTextGate } from "../../../shared/agent/call-text.ts";
import { readReply } from "../../../shared/agent/dialects/repair.ts";
import { testToolbox } from "../../support/toolbox.ts";

async function reader() {
  const { tools } = await testToolbox();
  const read = (reply) => readReply({ text: "", toolCalls: [], finish: "stop", ...reply }, tools);
  const call = (name, input, more = {}) =>
    read({
      toolCalls: [{ id: "c", name, arguments: typeof input === "string" ? input : JSON.stringify(input) }],
      ...more,
    }).calls;
  return { read, call };
}

const ADDITION = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch";
const IN_HEREDOC = `apply_patch <<'E'\n${ADDITION}\nE`;

test("a correct call is not counted as repaired", async () => {
  const { call } = await reader();
  expect(call("read_file", '{ "path": "a" }')).toMatchObject([{ input: { path: "a" }, repaired: false }]);
});

test.each([
  ["read_file", "{path: 'a',}", "read_file", { path: "a" }],
  ["read_file", '```json\n{"path":"a"}\n```', "read_file", { path: "a" }],
  ["read_file", JSON.stringify('{"path":"a"}'), "read_file", { path: "a" }],
  ["read_file", '{"path":"a"', "read_file", { path: "a" }],
  ["grep", String.raw`{"pattern":"\d+\.js"}`, "grep", { pattern: String.raw`\d+\.js` }],
  ["write_file", '{"path":"a","content":"x\ny"}', "write_file", { path: "a", content: "x\ny" }],
  [
    "write_file",
    { path: "a.json", content: { a: 1 } },
    "write_file",
    { path: "a.json", content: '{\n  "a": 1\n}\n' },
  ],
  ["ReadFile", { file_path: "a", limit: "5", offset: null }, "read_file", { path: "a", limit: 5 }],
  ["functions.read_fiel", { arguments: { path: "a" } }, "read_file", { path: "a" }],
  ["bash<|channel|>commentary", { cmd: "ls" }, "bash", { command: "ls" }],
  [
    "str_replace",
    { path: "a", old_str: "x", new_string: "", replaceAll: "True" },
    "edit_file",
    { path: "a", old_text: "x", new_text: "", replace_all: true },
  ],
  [
    "repo_browser.open_file",
    { path: "a", line_start: 10, line_end: 19 },
    "read_file",
    { path: "a", offset: 10, limit: 10 },
  ],
  ["repo_browser.print_tree", { path: "src/", depth: 2 }, "glob", { pattern: "src/**" }],
  ["repo_browser.search", { path: "", query: "f(x)" }, "grep", { pattern: String.raw`f\(x\)` }],
  [
    "container.exec",
    { cmd: ["bash", "-lc", "ls | wc"], timeout: 10_000 },
    "bash",
    { command: "ls | wc", timeout: 10 },
  ],
  ["bash", { cmd: ["echo", "a; rm b"] }, "bash", { command: "echo 'a; rm b'" }],
  ["apply_patch", { input: ADDITION }, "apply_patch", { patch: ADDITION }],
  ["repo_browser.apply_patch", { patch: ADDITION }, "apply_patch", { patch: ADDITION }],
  ["container.exec", { cmd: ["apply_patch", ADDITION] }, "apply_patch", { patch: ADDITION }],
  ["bash", { command: IN_HEREDOC }, "apply_patch", { patch: IN_HEREDOC }],
  [
    "MultiEdit",
    { file_path: "a", edits: [{ old_string: "x", new_string: "y" }] },
    "multi_edit",
    { edits: [{ path: "a", old_text: "x", new_text: "y" }] },
  ],
])("repairs %s %j", async (given, raw, name, input) => {
  const [repaired, ...others] = (await reader()).call(given, raw);
  expect([repaired.name, repaired.input, repaired.repaired, others]).toEqual([name, input, true, []]);
});

describe("what cannot be repaired goes back with the right shape", () => {
  test("an unknown name gets the valid ones, and is itself made valid", async () => {
    expect((await reader()).call("assistant<|channel|>analysis", { command: "./test" })).toMatchObject([
      { name: "assistant", problem: expect.stringContaining("The tools are: bash, read_file") },
    ]);
  });

  test("arguments that nest too deeply are refused, however they are wrapped", async () => {
    const { call, read } = await reader();
    const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
    const calls = [
      call("read_file", `{"path":${deep}}`),
      call("read_file", `{path:${deep}}`),
      call("read_file", { arguments: `{"path":${deep}}` }),
      read({ text: `<tool_call>[{"name":"read_file","arguments":{"path":${deep}}}]</tool_call>` }).calls,
    ];
    for (const [{ problem }] of calls) expect(problem).toContain("more than 64 deep");
    expect(call("read_file", { path: "a", limit: deep })[0].problem).toContain("invalid: limit");
  });

  test("a missing argument is named", async () => {
    const [{ problem }] = (await reader()).call("edit_file", { old_text: "a", new_text: "b" });
    expect(problem).toMatch(
      /invalid: path\. The shape is edit_file \{"path": string, .*"replace_all"\?: boolean\}/,
    );
  });
});

describe("a call that was cut off is never run", () => {
  test("after a length finish, however whole it looks", async () => {
    expect(
      (await reader()).call("write_file", { path: "a", content: "x" }, { finish: "length" }),
    ).toMatchObject([{ problem: expect.stringContaining("smaller pieces") }]);
  });

  test("but the calls before it in the same reply are", async () => {
    const toolCalls = ["ls", "pwd", "rm -r bu"].map((command, at) => ({
      id: `c${at}`,
      name: "bash",
      arguments: JSON.stringify({ command }),
    }));
    const { calls } = (await reader()).read({ toolCalls, finish: "length" });
    expect(calls.map(({ input, cutOff }) => cutOff ?? input.command)).toEqual(["ls", "pwd", true]);
  });

  test("wherever the cut falls, in a call or in text", async () => {
    const { call, read } = await reader();
    const content = fc.string({ unit: fc.constantFrom(..."a \"'\\{}[]\n:,`"), maxLength: 30 });
    fc.assert(
      fc.property(content, fc.nat(), (content, cut) => {
        const json = JSON.stringify({ path: "a", content });
        const part = json.slice(0, 1 + (cut % (json.length - 1)));
        const inText = [
          `<tool_call>{"name":"write_file","arguments":${part}`,
          `<tool_call>{"name":"write_file","arguments":${part}"}`,
          `<function=write_file>${part}`,
        ];
        const calls = [...call("write_file", part), ...inText.flatMap((text) => read({ text }).calls)];
        expect(calls.filter((call) => !call.problem)).toEqual([]);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test("in a patch or in parameter tags", async () => {
    const { call, read } = await reader();
    expect(call("apply_patch", { patch: "*** Begin Patch\n*** Add File: a\n+x" })[0].problem).toContain(
      "cut off",
    );
    expect(
      read({ text: "<function=write_file><parameter=path>a</parameter><parameter=content>x" }).calls[0]
        .problem,
    ).toContain("cut off");
  });
});

describe("calls written as text", () => {
  const forms = [
    '<tool_call>\n{"name": "read_file", "arguments": {"path": "a"}}\n</tool_call>',
    '```json\n{"name": "read_file", "parameters": {"path": "a"}}\n```',
    '{"name": "read_file", "arguments": "{\\"path\\": \\"a\\"}"}',
    '\n{"name": "read_file", "arguments": {"path": "a"}}',
    '<function=read={"file_path": "a"}</function>',
    '<function=read_file>{"path": "a"}</function>',
    "<tool_call>\n<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>",
    '<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path":"a"}<|call|>',
  ];

  test.each(forms)("finds %j", async (form) => {
    expect((await reader()).read({ text: `Looking.\n${form}` })).toMatchObject({
      text: "Looking.",
      calls: [{ name: "read_file", input: { path: "a" }, repaired: true }],
    });
  });

  test.each([
    '```json\n{"name": "my-package", "arguments": {"a": 1}}\n```',
    '{"name": "bash", "version": "5"}',
    'Models write <tool_call>{"name":"bash","arguments":{"command":"ls"}}</tool_call> to call a tool.',
    '```json\n{"name": "bash", "arguments": {"command": "ls"}}\n```\nThat is an example.',
  ])("leaves %j as the answer", async (text) => {
    expect((await reader()).read({ text })).toEqual({ text, calls: [] });
  });

  test("never reach the screen, and other text always does, however it is split", () => {
    const plain = ["a < b && {c}", "```js\nlet x = {}\n```", '{"name": "pkg"}'];
    fc.assert(
      fc.property(fc.constantFrom(...forms, ...plain), fc.integer({ min: 1, max: 9 }), (ending, size) => {
        const gate = new CallTextGate();
        const text = `Looking.\n${ending}`;
        const shown = text
          .match(new RegExp(`.{1,${size}}`, "gs"))
          .map((chunk) => gate.push(chunk))
          .join("");
        if (plain.includes(ending)) expect(shown + gate.rest(text)).toBe(text);
        else expect(shown.trim()).toBe("Looking.");
      }),
      { seed: 1 },
    );
  });
});
