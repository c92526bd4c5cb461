import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLimiter } from "../../../server/limiter/limiter.ts";
import { paceAt, releasedAt } from "../../../server/limiter/pace.ts";
import { openLibsql } from "../../../server/node/libsql.ts";
import { readSettings } from "../../../server/settings.ts";
import { DAY, HOUR, MINUTE } from "../../../server/time.ts";
import { setClock } from "../../support/proxy.ts";

const MIDNIGHT = Date.UTC(2030, 0, 1);
const TURN_TOKENS = 21_000;

/** A day on the real limiter with default settings. Each ordinary user has one sitting; the greedy ask every 20 minutes. */
async function simulate(mostTurns: number, [firstHour, lastHour]: number[]) {
  const { limits, paced } = readSettings({ GROQ_API_KEY: "dummy" });
  const { ledger, close } = openLibsql(":memory:");
  onTestFinished(close);
  const limiter = createLimiter(ledger, limits, paced, () => Infinity);
  setClock(MIDNIGHT);

  async function ask(install: string, address: string, cost: number) {
    const application = { install, address, turn: undefined, topic: "", turnLimit: null };
    const { claim, refusal } = await limiter.admit(
      { ...application, tokens: { charged: 4 * cost, paced: cost } },
      () => {},
    );
    if (!refusal) await limiter.settle(claim, { tokens: { charged: cost, paced: cost }, steps: 1 });
    return !refusal;
  }

  const between = (min, max) => fc.noBias(fc.integer({ min, max }));
  const sitting = fc.tuple(between(firstHour * HOUR, lastHour * HOUR), between(1, mostTurns));
  const ordinary = fc
    .sample(sitting, { seed: 22, numRuns: 200 })
    .flatMap(([start, turns], user) =>
      Array.from({ length: turns }, (_, turn) => ({ at: start + turn * 5 * MINUTE, user })),
    );
  const greedy = Array.from({ length: 72 }, (_, round) => ({ at: round * 20 * MINUTE, user: undefined }));

  let served = 0;
  for (const { at, user } of [...greedy, ...ordinary].sort((a, b) => a.at - b.at)) {
    vi.setSystemTime(MIDNIGHT + at);
    if (user !== undefined) served += Number(await ask(`user ${user}`, `home ${user}`, TURN_TOKENS));
    else {
      const drain = async (_, address) => {
        for (let install = 0; await ask(`greedy ${address} ${install % 20}`, `lair ${address}`, 50_000); )
          install++;
      };
      await Promise.all(Array.from({ length: 20 }, drain));
    }
  }
  return {
    share: served / ordinary.length,
    demand: (ordinary.length * TURN_TOKENS) / limits.tokensPerDay,
    used: (await limiter.today()).used / limits.tokensPerDay,
  };
}

test.each([
  ["all day", 6, [0, 23]],
  ["in the UTC morning", 5, [0, 9]],
  ["in the UTC evening", 5, [13, 22]],
])("200 users who come %s get 95% of their turns beside 20 greedy addresses", async (_, mostTurns, hours) => {
  const { share, demand, used } = await simulate(mostTurns, hours);
  expect(demand).toBeGreaterThan(0.6);
  expect(share).toBeGreaterThanOrEqual(0.95);
  expect(used).toBeGreaterThan(0.9);
});

test("the time named for more tokens has them, or is midnight", () => {
  const property = fc.property(
    fc.integer({ min: 1000, max: 1e10 }),
    fc.nat(100),
    fc.nat(DAY - 1),
    fc.boolean(),
    (budget, percent, time, isLight) => {
      const spent = Math.floor((budget * percent) / 100);
      const at = releasedAt(budget, spent, isLight, MIDNIGHT + time);
      const { lightLine, heavyLine } = paceAt(budget, at);
      expect(at === MIDNIGHT + DAY || (isLight ? lightLine : heavyLine) > spent).toBe(true);
    },
  );
  fc.assert(property, { seed: 22 });
});
