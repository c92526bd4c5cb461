import fc from "fast-check";
import { expect, test } from "vitest";
import { portableSchema } from "../../../shared/models/tool-schema.ts";

const text = { type: "string" };
const object = (properties, required?) => ({ type: "object", properties, ...(required && { required }) });

test("a plain schema goes byte for byte", () => {
  const schema = { ...object({ path: text }, ["path"]), additionalProperties: false };
  expect(JSON.stringify(portableSchema(schema))).toBe(JSON.stringify(schema));
});

test.each([
  ["nothing", {}, object({})],
  [
    "a choice needs only what every branch needs",
    {
      oneOf: [
        object({ by: { const: "id" }, id: text }, ["by", "id"]),
        object({ by: { const: "url" } }, ["by"]),
      ],
    },
    object({ by: { anyOf: [{ const: "id" }, { const: "url" }] }, id: text }, ["by"]),
  ],
  [
    "a choice of what is required",
    { ...object({ a: text }), anyOf: [{ required: ["a"] }, { required: ["b"] }] },
    object({ a: text }),
  ],
  [
    "allOf needs all",
    { allOf: [object({ a: text }, ["a"]), object({ b: text }, ["b"])] },
    object({ a: text, b: text }, ["a", "b"]),
  ],
  [
    "a reference, even to itself",
    { $ref: "#/$defs/A", $defs: { A: { ...object({ a: text }), $ref: "#/$defs/A" } } },
    { ...object({ a: text }), $defs: { A: { ...object({ a: text }), $ref: "#/$defs/A" } } },
  ],
  [
    "keywords of other dialects",
    {
      $schema: "x",
      properties: {
        nullable: { ...text, nullable: true, required: true },
        any: true,
        list: { type: "array" },
        pair: { items: [text] },
      },
    },
    object({
      nullable: { type: ["string", "null"] },
      any: {},
      list: { type: "array", items: {} },
      pair: { items: { anyOf: [text] } },
    }),
  ],
])("%s", (_what, schema, expected) => expect(portableSchema(schema)).toEqual(expected));

test("any JSON, however deep, gives an object with no choice at its root", () => {
  const keyword = fc.constantFrom("anyOf", "allOf", "not", "properties", "items", "required", "$ref", "type");
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(
      keyword,
      fc.oneof(
        { maxDepth: 3 },
        fc.jsonValue({ maxDepth: 1 }),
        tie("schema"),
        fc.array(tie("schema"), { maxLength: 2 }),
      ),
      { maxKeys: 3 },
    ),
  }));
  const deep = Array.from({ length: 100_000 }).reduce((inner) => ({ anyOf: [inner] }), {});
  const holds = (given) => {
    const portable = portableSchema(given);
    expect(portable).toMatchObject({ type: "object", properties: {} });
    expect(Object.keys(portable).join()).not.toMatch(/Of|not|\$ref/);
  };
  holds(deep);
  fc.assert(fc.property(schema, holds), { seed: 1 });
});
