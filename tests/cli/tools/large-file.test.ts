import { expect, test } from "vitest";
import { testToolbox } from "../../support/toolbox.ts";

test("a file over the limit is read by range, and not whole", async () => {
  const log = Array.from({ length: 200_000 }, (_, index) => `é line ${index + 1}\n`).join("");
  const { call } = await testToolbox({ files: { "ci.log": log }, flags: { maxFileBytes: 1000 } });
  const read = async (range) => (await call("read_file", { path: "ci.log", ...range })).text;
  expect(await read({ offset: 2, limit: 1 })).toBe(
    "é line 2\n[Lines 2-2 of a large file. Continue with offset 3.]",
  );
  expect(await read({ offset: 199_999 })).toBe(
    "é line 199999\né line 200000\n[Lines 199999-200000 of a large file.]",
  );
  await expect(read({ offset: 300_000 })).rejects.toThrow("the last line is 200000");
  await expect(read({})).rejects.toThrow("Read a range of it");
});
