import { Command } from "commander";
import { expect, test, vi } from "vitest";
import { addSessionFlags } from "../../../cli/commands/command-line.ts";
import { checkFlags } from "../../../cli/config/flags.ts";
import { testConfig } from "../../support/config.ts";

vi.mock("../../../cli/config/settings.ts", async (original) => {
  const { number, positive } = await import("zod/mini");
  const { setting } = await import("../../../cli/config/setting.ts");
  const real = await original<typeof import("../../../cli/config/settings.ts")>();
  const maxNaps = setting(number().check(positive()), {
    default: 3,
    flag: { name: "maxNaps", takes: "n", group: "Limits", help: "naps in a turn" },
    isSafe: (wanted, own) => wanted <= own,
  });
  return { ...real, SETTINGS: { ...real.SETTINGS, sleep: { maxNaps } } };
});

const napsWith = async (options) => (await testConfig(options)).config.settings.sleep.maxNaps;
const project = (maxNaps) => ({ ".polycode/settings.json": JSON.stringify({ sleep: { maxNaps } }) });

test("one declaration gives a setting its default, its place in the file and its need for trust", async () => {
  expect(await napsWith({})).toBe(3);
  expect(await napsWith({ settings: { sleep: { maxNaps: 5 } } })).toBe(5);
  await expect(napsWith({ settings: { sleep: { maxNaps: "x" } } })).rejects.toThrow("must be a number");
  expect([await napsWith({ files: project(2) }), await napsWith({ files: project(9) })]).toEqual([2, 3]);
});

test("it also gives the flag, its help and the package's option", async () => {
  const command = addSessionFlags(new Command());
  expect(command.helpInformation()).toMatch(/--max-naps <n> +naps in a turn \(default 3\)/);
  const flags = command.parse(["--max-naps", "7"], { from: "user" }).opts();
  expect(await napsWith({ flags: checkFlags(flags), files: project(2) })).toBe(7);
  expect(() => checkFlags({ maxNaps: 0 })).toThrow('"maxNaps" must be more than 0');
});
