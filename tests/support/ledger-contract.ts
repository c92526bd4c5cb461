// What every ledger must do. Each test has its own installs, addresses and UTC day, so they can share a backend.
import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { type Caps, type Ledger, LONGEST_REQUEST, STEPS_PER_ANSWER } from "../../server/limiter/ledger.ts";
import { UNPACED } from "../../server/limiter/pace.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../server/time.ts";
import { times } from "./proxy-client.ts";

const ROOMY = {
  turnsPerAddress: 1e6,
  streamsPerInstall: 1e6,
  tokensPerInstall: 1e12,
  tokensPerAddress: 1e12,
  tokensPerDay: 1e13,
};
const ANSWERED = { tokens: 0, steps: 1 };
const FAILED = { tokens: 0, steps: 0 };

const both = (tokens) => (typeof tokens === "number" ? { charged: tokens, paced: tokens } : tokens);

let nextDay = Date.UTC(2030, 0, 1);

function scene(ledger: Ledger, limits: Partial<Caps> = {}) {
  nextDay += 10 * DAY;
  const start = nextDay;
  const install = randomUUID();
  const address = randomUUID();
  let serial = 0;

  /** `at` is the time since the scene began. */
  async function ask({ at = 0, tokens = 0, ...more } = {}) {
    const id = `${String(serial++).padStart(6, "0")}-${install}`;
    const all = { turnsPerInstall: 60, ...ROOMY, ...limits };
    const claim = {
      id,
      now: start + at,
      install,
      address,
      turn: id,
      topic: "topic000",
      tokens: both(tokens),
      limits: all,
      pace: UNPACED,
      ...more,
    };
    const settle = ({ tokens, ...rest }) => ledger.settle(claim, { tokens: both(tokens), ...rest });
    return { ...(await ledger.admit(claim)), settle };
  }
  const window = (at = 0, limit = 60) => ledger.turns({ kind: "install", id: install }, limit, start + at);
  const spending = () => ledger.spending(install, address, start);
  return { start, address, ask, window, spending };
}

const admitted = (verdicts) => verdicts.filter(({ refusal }) => !refusal).length;

export function ledgerContract(open: () => Ledger, { propertyRuns = 15 } = {}) {
  test("admits exactly 60 of 200 racing turns", async () => {
    const { ask, window } = scene(open());
    const verdicts = await times(200, () => ask());
    expect(admitted(verdicts)).toBe(60);
    expect(new Set(verdicts.map(({ refusal }) => refusal))).toEqual(new Set([null, "turn_limit"]));
    expect((await window()).used).toBe(60);
  });

  test("counts any 60 minutes, not clock hours, and says when a turn frees up", async () => {
    const { start, ask, window } = scene(open(), { turnsPerInstall: 2 });
    const late = HOUR - SECOND;
    await ask({ at: late });
    await ask({ at: late + 500 });
    expect((await ask({ at: HOUR + SECOND })).refusal).toBe("turn_limit");
    expect(await window(HOUR + SECOND, 2)).toEqual({ used: 2, freesAt: start + late + HOUR });
    expect((await ask({ at: late + HOUR - 1 })).refusal).toBe("turn_limit");
    expect(await ask({ at: late + HOUR })).toMatchObject({ refusal: null, opened: true, turns: 2 });
    expect((await ask({ at: late + HOUR })).refusal).toBe("turn_limit");
  });

  test("after a limit is lowered, names the time at which there is room again", async () => {
    const { start, ask, window } = scene(open());
    expect(await window()).toEqual({ used: 0, freesAt: null });
    for (const at of [1, 2, 3]) await ask({ at });
    expect(await window(10, 1)).toEqual({ used: 3, freesAt: start + 3 + HOUR });
  });

  test("charges racing requests of one turn once, and again past 50 requests", async () => {
    const { ask } = scene(open());
    const verdicts = await times(50, () => ask({ turn: "same" }));
    expect(verdicts.filter(({ opened }) => opened)).toHaveLength(1);
    expect(await ask({ turn: "same" })).toMatchObject({ opened: true, turns: 2 });
    expect(await ask({ turn: "same" })).toMatchObject({ opened: false, turns: 2 });
  });

  test("lets a charged turn go on at the limit, for one hour", async () => {
    const { ask } = scene(open(), { turnsPerInstall: 1 });
    await ask({ turn: "same" });
    expect(await ask({ turn: "same", at: HOUR - 1 })).toMatchObject({ refusal: null, opened: false });
    expect(await ask({ turn: "same", at: HOUR })).toMatchObject({ refusal: null, opened: true, turns: 1 });
  });

  test("refunds a turn only when every one of its requests failed", async () => {
    const { ask, window } = scene(open(), { turnsPerAddress: 1 });
    const [first, second] = [await ask({ turn: "a" }), await ask({ turn: "a" })];
    await first.settle(FAILED);
    await first.settle(FAILED);
    expect((await window()).used).toBe(1);
    await second.settle(FAILED);
    expect((await window()).used).toBe(0);

    await (await ask({ turn: "b" })).settle(ANSWERED);
    await (await ask({ turn: "b" })).settle(FAILED);
    expect((await window()).used).toBe(1);
  });

  test("shares an address's turns among its installs", async () => {
    const { start, address, ask } = scene(open(), { turnsPerAddress: 5 });
    const verdicts = await times(12, () => ask({ install: randomUUID() }));
    expect(admitted(verdicts)).toBe(5);
    expect((await ask()).refusal).toBe("address_limit");
    expect(await open().turns({ kind: "address", id: address }, 5, start)).toEqual({
      used: 5,
      freesAt: start + HOUR,
    });
    expect((await ask({ address: randomUUID() })).refusal).toBeNull();
  });

  test("frees a stream's slot when it is settled, or when its replica must have died", async () => {
    const { ask, window } = scene(open(), { streamsPerInstall: 2 });
    const [first] = [await ask(), await ask()];
    expect((await ask()).refusal).toBe("stream_limit");
    expect((await window()).used).toBe(2);
    await first.settle(ANSWERED);
    expect((await ask()).refusal).toBeNull();
    expect((await ask({ at: LONGEST_REQUEST - 1 })).refusal).toBe("stream_limit");
    expect((await ask({ at: LONGEST_REQUEST, STEPS_PER_ANSWER })).refusal).toBeNull();
  });

  test("never promises more tokens than the day has, however many installs race", async () => {
    const { ask, spending } = scene(open(), { tokensPerDay: 1000 });
    const verdicts = await times(30, () => ask({ install: randomUUID(), tokens: 100 }));
    expect(admitted(verdicts)).toBe(10);
    expect((await ask({ tokens: 1 })).refusal).toBe("service_limit");
    await verdicts.find(({ refusal }) => !refusal)?.settle({ tokens: 30, steps: 1 });
    expect((await spending()).service.charged).toBe(930);
    expect((await ask({ tokens: 71 })).refusal).toBe("service_limit");
    expect((await ask({ tokens: 70 })).refusal).toBeNull();
    expect((await ask({ tokens: 500, at: DAY })).refusal).toBeNull();
  });

  test("holds an install to its own tokens, and to no more than it leaves for others", async () => {
    const own = scene(open(), { tokensPerInstall: 250 });
    expect(admitted(await times(5, () => own.ask({ tokens: 100 })))).toBe(2);
    expect((await own.ask({ tokens: 100 })).refusal).toBe("token_limit");

    const shared = scene(open(), { tokensPerDay: 1000 });
    expect(admitted(await times(10, () => shared.ask({ tokens: 100 })))).toBe(5);
    expect((await shared.ask({ install: randomUUID(), tokens: 400 })).refusal).toBeNull();
  });

  test("shares an address's tokens among its installs", async () => {
    const { ask } = scene(open(), { tokensPerAddress: 350 });
    const verdicts = await times(8, () => ask({ install: randomUUID(), tokens: 100 }));
    expect(admitted(verdicts)).toBe(3);
    await verdicts.find(({ refusal }) => !refusal)?.settle({ tokens: 30, steps: 1 });
    expect((await ask({ tokens: 121 })).refusal).toBe("token_limit");
    expect((await ask({ tokens: 120 })).refusal).toBeNull();
    expect((await ask({ address: randomUUID(), tokens: 350 })).refusal).toBeNull();
  });

  test("ignores the settlement of a refused request", async () => {
    const { ask, window, spending } = scene(open(), { turnsPerInstall: 1 });
    await ask({ tokens: 10 });
    await (await ask({ tokens: 10 })).settle(FAILED);
    expect([(await window()).used, (await spending()).service.charged]).toEqual([1, 10]);
  });

  test("charges a turn's name again for a ninth topic, or after 13 final answers", async () => {
    const { ask } = scene(open());
    const opened = [];
    for (const topic of "abcdefghahi")
      opened.push((await ask({ turn: "topics", topic: topic.repeat(8) })).opened);
    expect(opened).toEqual([true, ...Array(9).fill(false), true]);

    const answers = [];
    for (let count = 0; count < 14; count++) {
      const { opened, settle } = await ask({ turn: "answers" });
      await settle({ tokens: 0, steps: STEPS_PER_ANSWER });
      answers.push(opened);
    }
    expect(answers).toEqual([true, ...Array(12).fill(false), true]);
  });

  test("remembers who served a turn", async () => {
    const { ask } = scene(open());
    const first = await ask({ turn: "a" });
    await first.settle({ ...ANSWERED, servedBy: "second gpt-oss" });
    await (await ask({ turn: "a" })).settle(FAILED);
    const later = [await ask({ turn: "a" }), await ask({ turn: "b" })];
    expect([first, ...later].map(({ servedBy }) => servedBy)).toEqual(["", "second gpt-oss", ""]);
  });

  test("paces by likely tokens: a heavy address up to one line, a light one up to a higher", async () => {
    const { ask, spending } = scene(open());
    const pace = { lightShare: 100, heavyLine: 200, lightLine: 300 };
    const tokens = { charged: 5000, paced: 50 };
    const own = await times(8, () => ask({ pace, tokens }));
    expect([admitted(own), (await ask({ pace, tokens })).refusal]).toEqual([4, "not_yet_released"]);
    expect(
      admitted(await times(8, () => ask({ pace, tokens, install: randomUUID(), address: randomUUID() }))),
    ).toBe(2);
    await own.find(({ refusal }) => !refusal)?.settle({ tokens: { charged: 70, paced: 10 }, steps: 1 });
    const after = {
      install: 15_070,
      address: { charged: 15_070, paced: 160 },
      service: { charged: 25_070, paced: 260 },
    };
    expect([await spending(), (await ask()).spending]).toEqual([after, after]);
  });

  test("never promises more than an upstream's own budget", async () => {
    const { start } = scene(open());
    const sums = await times(8, () => open().spend("paid", 30, start, 100));
    expect(sums.filter((sum) => sum !== null).sort()).toEqual([30, 60, 90]);
    expect(await open().spend("paid", -50, start, 1e13)).toBe(40);
    expect([await open().spend("paid", 0, start, 1), await open().spend("other", 0, start, 1)]).toEqual([
      40, 0,
    ]);
  });

  test("makes nobody wait beyond a window for what a wrong clock dated days ahead", async () => {
    const { start, address, ask, window } = scene(open(), { turnsPerInstall: 1, streamsPerInstall: 1 });
    await ask({ at: 5 * DAY });
    expect(await window(0, 1)).toEqual({ used: 1, freesAt: start + HOUR });
    expect((await ask({ at: HOUR })).refusal).toBeNull();
    await open().register(address, 1, start + 5 * DAY);
    expect(await open().register(address, 1, start)).toEqual({ refusedUntil: start + DAY });
  });

  test("limits registrations in any 24 hours", async () => {
    const { start, address } = scene(open());
    const results = await times(8, () => open().register(address, 3, start));
    expect(results.filter(({ refusedUntil }) => refusedUntil === null)).toHaveLength(3);
    expect(await open().register(address, 3, start + DAY - 1)).toEqual({ refusedUntil: start + DAY });
    expect(await open().register(address, 3, start + DAY)).toEqual({ refusedUntil: null });
  });

  test("agrees with a plain list of charges on any sequence of requests, failures and prunings", async () => {
    const step = fc.record({
      wait: fc.constantFrom(0, 1, MINUTE, 20 * MINUTE, HOUR - 1, HOUR),
      turn: fc.constantFrom("a", "b", "c", "d", "e"),
      failed: fc.boolean(),
      prune: fc.constantFrom(false, false, false, true),
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 25, size: "max" }), async (steps) => {
      const { start, ask } = scene(open(), { turnsPerInstall: 3 });
      let charges: { turn: string; at: number }[] = [];
      let at = 0;
      for (const { wait, turn, failed, prune } of steps) {
        at += wait;
        if (prune) await open().prune(start + at);
        charges = charges.filter((charge) => charge.at > at - HOUR);
        const known = charges.some((charge) => charge.turn === turn);
        const charged = !known && charges.length < 3;
        const { settle, ...verdict } = await ask({ at, turn });
        const refusal = known || charged ? null : "turn_limit";
        expect(verdict).toMatchObject({ refusal, opened: charged, turns: charges.length + Number(charged) });
        await settle(failed ? FAILED : ANSWERED);
        if (charged && !failed) charges.push({ turn, at });
      }
    });
    await fc.assert(property, { seed: 60, numRuns: propertyRuns });
  });
}
