import canonicalize from "canonicalize";
import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalForm, parseRow } from "../../../shared/history/row.ts";

const lineWith = (json) =>
  `{"v":1,"time":"t","session":null,"type":"x","data":{"hash":${json}},"prev":null,"parent":null,"hash":"h"}`;

test("the canonical form of any row is the reference library's", () => {
  const odd = ['{"10":1,"9":2,"":3,"-":4}', '{"__proto__":{"a":1}}', '{"😀":-0,"\uffff":1e21,"toJSON":1}'];
  fc.assert(
    fc.property(fc.oneof(fc.json(), fc.json({ stringUnit: "binary" })), (json) => {
      const { hash, ...rest } = JSON.parse(lineWith(json));
      expect(canonicalForm(parseRow(lineWith(json)))).toBe(canonicalize(rest));
    }),
    { seed: 5, numRuns: 1000, examples: odd.map((json) => [json]) },
  );
});

test.each(['"\\ud800"', '{"\\udc00":1}', "1e999", `${"[".repeat(99)}${"]".repeat(99)}`])(
  "a line that has no canonical form, or is nested too deeply, is no row (%#)",
  (json) => expect(parseRow(lineWith(json))).toBeUndefined(),
);
