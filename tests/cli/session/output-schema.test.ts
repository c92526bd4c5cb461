import { join } from "node:path";
import { expect, test } from "vitest";
import { run } from "../../../cli/index.ts";
import { readOutputSchema } from "../../../cli/session/output-schema.ts";
import { fakeGroq } from "../../support/fake-groq.ts";
import { machine } from "../../support/machine.ts";

const SCHEMA = {
  type: "object",
  properties: { count: { type: "integer" }, day: { type: "string", format: "date" }, none: { const: null } },
  required: ["count"],
  additionalProperties: false,
};
const files = { "schema.json": JSON.stringify(SCHEMA) };
const formatOf = (text) => readOutputSchema(join(machine({ files: { s: text } }).cwd, "s"));

test.each([
  ['{"count": 12345678901234567890}', { result: '{"count": 12345678901234567890}' }],
  ['Here it is:\r\n```JSON\r\n{"count": 1}\r\n```\r\nAnything else?', { result: '{"count": 1}' }],
  ["There are three.", { fault: "it is not JSON" }],
  ['{"count": "3"}', { fault: "/count must be integer" }],
  ['{"count": 1, "day": "soon"}', { fault: '/day must match format "date"' }],
  ['{"count": 1, "none": 0}', { fault: "/none must be equal to constant" }],
  ['{"count": 1, "more": 2}', { fault: 'the value must NOT have additional properties ("more")' }],
])("the answer %j gives %j", (answer, verdict) => {
  expect(formatOf(files["schema.json"]).check(answer)).toEqual(verdict);
});

test.each([
  ["a BOM, comments and CRLF", '\uFEFF// mine\r\n{"prefixItems": [{"type": "string"}],}\r\n'],
  ["draft 7", '{"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]}'],
])("a schema may have %s", (_form, text) => {
  const { check } = formatOf(text);
  expect([check('["a"]'), check("[1]")]).toEqual([{ result: '["a"]' }, { fault: "/0 must be string" }]);
});

test.each([
  ["", "must hold a JSON Schema"],
  ['{"type": "object"\n"a"}', "s:2: not valid JSON"],
  ['{"type": "text"}', "not a JSON Schema that can be used"],
  ['{"$ref": "other.json"}', "other.json"],
])("the schema %j is refused", (text, message) => {
  expect(() => formatOf(text)).toThrow(
    expect.objectContaining({ name: "UsageError", message: expect.stringContaining(message) }),
  );
});

test("the model is given the schema, and told what does not fit, within one turn", async () => {
  const groq = await fakeGroq(['{"count": "3"}', '{"count": 3}']);
  const { cwd, env } = machine({ files, env: groq.env });
  const events = [];
  for await (const event of run("draw a cat", { cwd, env, outputSchema: "schema.json" })) events.push(event);
  expect(events.at(-1)).toMatchObject({ result: '{"count": 3}', stop_reason: "done", warnings: [] });
  const [first, second] = groq.chats.map(({ body }) => body.messages.at(-1).content);
  expect([first, second]).toEqual([
    expect.stringContaining(files["schema.json"]),
    expect.stringContaining("/count must be integer"),
  ]);
});
