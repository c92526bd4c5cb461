// What the proxy writes into the landing page, and its script keeps current.
import { formatDuration } from "../../../shared/models/clock.ts";
import { type ServiceStatus, STATE_IN_WORDS } from "../../../shared/protocol/status.ts";

/** Rounded down, since each is a promise. */
export const tokens = (count: number): string =>
  count.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4, roundingMode: "floor" });

export function healthOf({ state, retry_after }: ServiceStatus): { look: string; text: string } {
  if (state === "serving") return { look: "up", text: "Up and taking turns" };
  const wait = retry_after ? `. Try again in ${formatDuration(retry_after * 1000)}` : "";
  return {
    look: state === "budget_spent" ? "spent" : "down",
    text: `The proxy ${STATE_IN_WORDS[state]}${wait}`,
  };
}

export function limitsOf({ limits, tokens_left }: ServiceStatus) {
  const source =
    limits.set_by === "allowance" ? "All that the model provider allows" : "For everyone together";
  return [
    {
      name: "Turns an hour",
      figure: limits.turns_per_hour.toLocaleString("en"),
      note: "A turn is one prompt, with all its steps.",
    },
    {
      name: "Tokens a day",
      figure: tokens(limits.tokens_per_install),
      note: `At most, for each install, and ${tokens(limits.tokens_per_address)} for each address.`,
    },
    {
      name: "Shared tokens a day",
      figure: tokens(limits.tokens_per_day),
      note: `${source}${limits.paced ? ", released through the day" : ""}.${tokens_left === null ? "" : ` ${tokens(tokens_left)} are left.`}`,
    },
  ];
}

/** A host name may hold `$(…)` and quotes, and zsh reads the brackets of an IPv6 address as a pattern. */
export const forShell = (origin: string): string =>
  /^[\w.:/-]+$/.test(origin) ? origin : `'${origin.replaceAll("'", "'\\''")}'`;
