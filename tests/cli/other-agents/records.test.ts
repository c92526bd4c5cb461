import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { onRecords, readRecords } from "../../../cli/other-agents/records.ts";
import { tempDir } from "../../support/machine.ts";

const SEEDED = { seed: 1, numRuns: 60 };
const text = fc.tuple(fc.string({ unit: "binary" }), fc.constantFrom(0, 1, 3000));
const records = fc.array(text.map(([piece, times]) => ({ text: `${piece}\u2028`.repeat(times) })));
const bytesOf = (list) => Buffer.from(list.map((record) => JSON.stringify(record)).join("\n"));

test("a file gives the same records forwards and backwards, wherever its chunks fall", () => {
  const path = join(tempDir(), "records.jsonl");
  const property = fc.property(records, (list) => {
    writeFileSync(path, bytesOf(list));
    expect([...readRecords({ path })]).toEqual(list);
    expect([...readRecords({ path }, true)].reverse()).toEqual(list);
  });
  fc.assert(property, SEEDED);
});

test("a stream gives the same records wherever it is cut", async () => {
  const property = fc.asyncProperty(records, fc.nat(), async (list, position) => {
    const bytes = bytesOf(list);
    const cut = position % (bytes.length + 1);
    const stream = Readable.from([bytes.subarray(0, cut), bytes.subarray(cut)]);
    const seen = [];
    onRecords(stream, (record) => seen.push(record));
    await finished(stream);
    expect(seen).toEqual(list);
  });
  await fc.assert(property, SEEDED);
});
