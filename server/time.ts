export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** The start of the period that holds `time`. Days are UTC days. */
export const startOf = (period: number, time: number): number => time - (time % period);

export const isoTime = (time: number): string => new Date(time).toISOString();

/** A wait in whole seconds, as `Retry-After` has it. */
export const inSeconds = (ms: number): number => Math.max(1, Math.ceil(ms / SECOND));

/** False too for a time in the future, which is what a clock that was set back leaves behind. */
export const isWithin = (ms: number, time: number, now = Date.now()): boolean => Math.abs(now - time) < ms;

/** A wait as a person would say it, rounded up. */
export function inWords(ms: number): string {
  const [unit, name] = ms > 2 * HOUR ? [HOUR, "hour"] : ms > MINUTE ? [MINUTE, "minute"] : [SECOND, "second"];
  const count = Math.max(1, Math.ceil(ms / unit));
  return `${count} ${name}${count === 1 ? "" : "s"}`;
}
