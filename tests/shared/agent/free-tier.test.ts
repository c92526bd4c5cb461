import { expect, test } from "vitest";
import { chooseRoute } from "../../../cli/providers/choose-route.ts";
import { meteredGroq } from "../../support/metered-groq.ts";
import { simulatedClock, testAgent } from "../../support/scripted-model.ts";
import { testToolbox } from "../../support/toolbox.ts";

const MODULES = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];

/** About 30,000 tokens. */
const source = (module) =>
  Array.from(
    { length: 400 },
    (_, n) =>
      `/** Totals the orders of region ${n} after tax. */\nexport function total${module}x${n}(orders) {\n` +
      `  const rate = rates.get("region-${n}") ?? ${n === 250 ? "LEGACY_RATE" : "0.2"};\n` +
      "  return orders.reduce((sum, order) => sum + order.price * (1 + rate), 0);\n}\n",
  ).join("\n");

test("a 40-step task over large files finishes on Groq's free plan", async () => {
  const steps = MODULES.flatMap((module) => {
    const path = `src/module${module}.js`;
    return [
      ["read_file", { path }],
      ["grep", { pattern: "LEGACY_RATE", path }],
      ["read_file", { path, offset: 1_470, limit: 60 }],
      ["edit_file", { path, old_text: "?? LEGACY_RATE;", new_text: "?? DEFAULT_RATE;" }],
    ];
  });
  expect(steps).toHaveLength(40);
  const notes =
    "Replaced the rate in the modules listed; each has it once, near line 1503. The rest are left. ".repeat(
      8,
    );
  const clock = simulatedClock();
  const { meter, env } = await meteredGroq(clock, ({ tools }) => {
    if (!tools) return { text: notes };
    return steps.length
      ? { reasoning: "The next step of the plan is due.", calls: [steps.shift()] }
      : { text: "Done." };
  });
  const files = Object.fromEntries(MODULES.map((module) => [`src/module${module}.js`, source(module)]));
  const { config, notify, tools, read } = await testToolbox({ files, env });
  const { models } = await chooseRoute(config, notify);

  const result = await testAgent(models, { tools, clock }).run(
    "Replace LEGACY_RATE with DEFAULT_RATE in src/",
  );

  const minutes = clock.now() / 60_000;
  console.info(`${JSON.stringify(meter)}, ${minutes.toFixed(1)} simulated minutes`);
  expect(result).toMatchObject({ stop_reason: "done", fell_back_to: [], reliability: { tool_calls: 40 } });
  for (const path of Object.keys(files)) expect(read(path)).toContain("DEFAULT_RATE");
  expect(meter.refused).toBe(0);
  expect(meter.uncached).toBeLessThan(50_000);
  expect(minutes).toBeLessThanOrEqual(5);
});
