export const count = (value: number): string => value.toLocaleString("en");

export const compact = (value: number): string =>
  value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

/** A turn can cost less than a cent, so small sums keep two significant digits. */
export const dollars = (value: number): string =>
  `$${value.toLocaleString("en", value > 0 && value < 0.1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;

export const milliseconds = (value: number): string =>
  value < 1000 ? `${compact(value)} ms` : `${compact(value / 1000)} s`;

export const moment = (time: string | number): string =>
  new Date(time).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
