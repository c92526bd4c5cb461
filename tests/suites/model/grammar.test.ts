// The call grammar, read by llama.cpp's own parser.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { callGrammar } from "../../../cli/providers/local/call-grammar.ts";
import { loadEngine } from "../../../cli/providers/local/engine.ts";
import { MODEL_HOME, NPM_ENV } from "../../support/llama-server.ts";

const properties = {
  first: { type: "boolean" },
  path: { type: "string" },
  'é "odd"\\': { enum: ["a\n", 1, null] },
  edits: { type: "array", items: { type: "object", properties: { line: { type: "integer" } } } },
  any: { anyOf: [{ $ref: "#/x" }] },
};
const TOOLS = [
  { name: "edit", description: "", parameters: { type: "object", properties, required: ["path"] } },
  { name: "list", description: "", parameters: { type: "object", properties: {} } },
  { name: "free", description: "", parameters: { type: "object" } },
];

const home = mkdtempSync(join(tmpdir(), "polycode-test-"));
let llama;
let grammar;

beforeAll(async () => {
  const env = { ...NPM_ENV, HOME: home, POLYCODE_HOME: MODEL_HOME };
  const config = await loadConfig({ env, cwd: home, flags: {}, notify() {} });
  const engine = await loadEngine(config, { signal: new AbortController().signal, onEvent() {} });
  llama = await engine.getLlama({ gpu: false, build: "never" } as never);
  grammar = await llama.createGrammar({ grammar: callGrammar(TOOLS) });
}, 600_000);

afterAll(async () => {
  await llama.dispose();
  rmSync(home, { recursive: true });
});

test.each([
  ["edit", String.raw`{"path": "a\n\"é\u00e9"}`, true],
  ["edit", String.raw`{"first": true, "path": "a", "é \"odd\"\\": "a\n"}`, true],
  ["edit", '{"path": "a", "edits": [{"line": -3}, {}], "any": {"k": [1.5e3, null]}}', true],
  ["list", "{}", true],
  ["free", '{"a": 1}', true],
  ["edit", '{"first": true}', false],
  ["edit", '{"path": 1}', false],
  ["edit", '{"path": "a\n"}', false],
  ["edit", '{"path": "a", "other": 1}', false],
  ["edit", '{"path": "a", "edits": [{"line": 1.5}]}', false],
  ["list", '{"a": 1}', false],
  ["remove", "{}", false],
])("a call to %s with %s is allowed: %s", (name, input, isAllowed) => {
  expect(grammar._testText(`\n{"name": "${name}", "arguments": ${input}}`)).toBe(isAllowed);
});
