// Releases a day's tokens through the day, so that nobody can empty it and light users always find some.
import { DAY, startOf } from "../time.ts";

/** A request is admitted while the whole service has spent less than the line that applies to it. */
export interface Pace {
  /** An address is light on its first request, and until it has had this many tokens. */
  lightShare: number;
  lightLine: number;
  heavyLine: number;
}

export const UNPACED: Pace = { lightShare: 0, lightLine: 1e13, heavyLine: 1e13 };

// The floors are for a small budget, such as a free key's, of which a hundredth would not buy one turn.
const lightShareOf = (budget: number) => Math.max(budget / 100, Math.min(budget / 16, 25_000));
const headStartOf = (budget: number) => Math.max(budget / 10, Math.min(budget / 2, 200_000));

/** How far light users are ahead of heavy ones at midnight, as a part of the budget. */
const LIGHT_LEAD = 0.4;
/** The heavy line rises as this power of the time, since light users may still come until late in the day. */
const HEAVY_CURVE = 3;

export function paceAt(budget: number, now: number): Pace {
  const passed = (now % DAY) / DAY;
  const start = headStartOf(budget);
  return {
    lightShare: Math.ceil(lightShareOf(budget)),
    lightLine: Math.ceil(Math.min(budget, start + budget * (LIGHT_LEAD + passed))),
    heavyLine: Math.ceil(start + (budget - start) * passed ** HEAVY_CURVE),
  };
}

/** When the line will leave room for a turn beyond `spent`, or else when the day ends. */
export function releasedAt(budget: number, spent: number, isLight: boolean, now: number): number {
  const start = headStartOf(budget);
  const wanted = spent + lightShareOf(budget) / 4 - start;
  const passed = isLight ? wanted / budget - LIGHT_LEAD : (wanted / (budget - start)) ** (1 / HEAVY_CURVE);
  const isToday = start + wanted < budget;
  return Math.max(now, startOf(DAY, now) + DAY * (isToday ? passed || 0 : 1));
}
