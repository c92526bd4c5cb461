import fc from "fast-check";
import { expect, test } from "vitest";
import { mcpToolName } from "../../../../cli/extensions/mcp/names.ts";

test("a name holds the server's length, so that underscores cannot be mistaken", () => {
  expect(mcpToolName("github", "create_issue")).toBe("mcp__6_github__create_issue");
  expect(mcpToolName("a", "b__c")).not.toBe(mcpToolName("a__b", "c"));
});

test("every name suits every provider, and no two meet", () => {
  const name = fc.string({ unit: fc.constantFrom(..."a_. 好"), maxLength: 90, size: "max" });
  fc.assert(
    fc.property(name, name, (server, tool) => {
      const names = [
        mcpToolName(server, `${tool}.`),
        mcpToolName(server, `${tool}_`),
        mcpToolName(`${server} `, tool),
      ];
      expect(new Set(names).size).toBe(3);
      for (const each of names) expect(each).toMatch(/^[\w-]{1,64}$/);
    }),
    { seed: 1 },
  );
});
