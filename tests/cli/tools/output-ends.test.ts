import fc from "fast-check";
import { expect, test } from "vitest";
import { OutputEnds } from "../../../cli/tools/output-ends.ts";
import { redact } from "../../../shared/secrets.ts";
import { SECRET } from "../../support/toolbox.ts";

test("no piece of a secret is shown, wherever the cuts and the chunks fall", () => {
  const sizes = fc.record({
    gap: fc.integer({ min: 1, max: 200 }),
    secrets: fc.integer({ min: 1, max: 3000 }),
    chunk: fc.integer({ min: 100, max: 70_000 }),
    maxChars: fc.integer({ min: 1, max: 60_000 }),
  });
  const property = fc.property(sizes, ({ gap, secrets, chunk, maxChars }) => {
    const text = (SECRET + " ".repeat(gap)).repeat(secrets);
    const output = new OutputEnds(maxChars);
    for (let at = 0; at < text.length; at += chunk) output.push(text.slice(at, at + chunk));
    const shown = output.redacted(redact);
    expect(shown).not.toMatch(/gs|[Zz]/);
    expect(shown.length).toBeLessThan(maxChars + 90);
  });
  fc.assert(property, { seed: 3, numRuns: 60 });
});
