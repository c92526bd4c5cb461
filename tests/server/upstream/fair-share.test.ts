import { expect, test } from "vitest";
import { HOUR, SECOND } from "../../../server/time.ts";
import { FairShare } from "../../../server/upstream/fair-share.ts";

/** Ten minutes of an upstream with 8,000 tokens a minute. Returns each client's share of that. */
function shares(clients: { tokens: number; waits: boolean }[]) {
  const fair = new FairShare();
  const states = clients.map((client, index) => ({ ...client, id: `${index}`, served: 0, backAt: 0 }));
  let seed = 1;
  const lateness = () => {
    seed = (seed * 16_807) % 2_147_483_647;
    return seed % SECOND;
  };
  let bucket = 8000;
  for (let now = 0; now < 600 * SECOND; now += 100) {
    bucket = Math.min(8000, bucket + 8000 / 600);
    for (const client of states.filter(({ waits, backAt }) => !waits || backAt <= now)) {
      const heldMs = fair.holdBackMs(client.id, now);
      const refillMs = ((client.tokens - bucket) / 8000) * 60 * SECOND;
      client.backAt = now + (heldMs || Math.max(SECOND, refillMs)) + lateness();
      if (heldMs > 0) continue;
      if (refillMs > 0) fair.refused(client.id, refillMs, now);
      else {
        bucket -= client.tokens;
        client.served += client.tokens;
        fair.served(client.id, client.tokens);
      }
    }
  }
  return states.map(({ served }) => served / 88_000);
}

const HAMMER = { tokens: 200, waits: false };
const PATIENT = { tokens: 3000, waits: true };

test.each([1, 2, 5])("a client that hammers cannot starve %i that wait as they are told", (count) => {
  const result = shares([HAMMER, ...Array(count).fill(PATIENT)]);
  for (const share of result) expect(share).toBeGreaterThan(0.3 / (count + 1));
  expect(result[0]).toBeLessThan(1.3 / (count + 1));
  expect(result.reduce((sum, share) => sum + share)).toBeGreaterThan(0.85);
});

test("a client alone gets everything", () => {
  expect(shares([HAMMER])[0]).toBeGreaterThan(0.98);
});

test("nobody is held back for a client that did not return", () => {
  const fair = new FairShare();
  expect(fair.holdBackMs("heavy", HOUR)).toBe(0);
  fair.served("heavy", 5000);
  fair.refused("light", 10 * SECOND, HOUR);
  expect([fair.holdBackMs("heavy", HOUR), fair.holdBackMs("heavy", HOUR + 15 * SECOND)]).toEqual([
    15 * SECOND,
    0,
  ]);
});
