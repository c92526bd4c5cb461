import { expect, test } from "vitest";
import { guarded } from "../../support/safety.ts";

const argv = ["/bin/sh", "-c", "true"];
const withoutBubblewrap = (sandbox) =>
  guarded({ env: { PATH: "" }, flags: { allowAll: true }, settings: { sandbox } });

test("where there is no sandbox, commands run and the user is told once", async () => {
  const { confine, notices } = await withoutBubblewrap({});
  expect([await confine(argv), await confine(argv)]).toEqual([argv, argv]);
  expect(notices).toEqual([expect.stringContaining("without a sandbox")]);
});

test("a sandbox that was turned off is not missed", async () => {
  const { confine, notices } = await withoutBubblewrap({ enabled: false });
  expect([await confine(argv), notices]).toEqual([argv, []]);
});

test.each([{ enabled: true }, { network: false }])("%j is never silently ignored", async (sandbox) => {
  const { confine } = await withoutBubblewrap(sandbox);
  await expect(confine(argv)).rejects.toThrow("Settings require the sandbox");
});
