import { expect, test } from "vitest";
import { guarded } from "../../support/safety.ts";

const argv = ["/bin/sh", "-c", "true"];
const withoutBubblewrap = (sandbox) => guarded({ env: { PATH: "" }, settings: { sandbox } });

test("where there is no sandbox, commands run and the user is told once", async () => {
  const { safety, notices } = await withoutBubblewrap({});
  expect([await safety.confine(argv), await safety.confine(argv)]).toEqual([argv, argv]);
  expect(notices).toEqual([expect.stringContaining("without a sandbox")]);
});

test("a sandbox that was turned off is not missed", async () => {
  const { safety, notices } = await withoutBubblewrap({ enabled: false });
  expect([await safety.confine(argv), notices]).toEqual([argv, []]);
});

test.each([{ enabled: true }, { network: false }])("%j is never silently ignored", async (sandbox) => {
  const { safety } = await withoutBubblewrap(sandbox);
  await expect(safety.confine(argv)).rejects.toThrow("Settings require the sandbox");
});
