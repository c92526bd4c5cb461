import type { ErrorCode } from "../../shared/protocol/errors.ts";
import { DAY, HOUR, MINUTE } from "../time.ts";
import type { Pace } from "./pace.ts";

export const TURN_WINDOW = HOUR;
export const REGISTRATION_WINDOW = DAY;
/** No request may last longer. A slot that a crashed replica held frees itself after this. */
export const LONGEST_REQUEST = 30 * MINUTE;
/** A record dated further ahead than this was made by a wrong clock, and is dated anew when it is found. */
export const CLOCK_SLACK = MINUTE;

// One prompt's work is a run of tool calls and an answer, with a few side tasks such as a summary or a
// sub-agent. A turn's name that goes beyond these three is charged again.
export const STEPS_PER_TURN = 50;
export const STEPS_PER_ANSWER = 4;
export const TOPICS_PER_TURN = 8;
export const TOPIC_LENGTH = 8;

export interface Caps {
  turnsPerInstall: number;
  turnsPerAddress: number;
  streamsPerInstall: number;
  tokensPerInstall: number;
  tokensPerAddress: number;
  tokensPerDay: number;
}

/**
 * The day's tokens are counted twice. `charged` is what the caps bound: for an open request, the most
 * that it could cost. `paced` is what the pace goes by: for an open request, its likely cost.
 */
export interface Tokens {
  charged: number;
  paced: number;
}

/** One request asking to be let in. */
export interface Claim {
  id: string;
  now: number;
  install: string;
  /** A keyed hash, never the address itself. */
  address: string;
  turn: string;
  /** The same for the steps of one task. */
  topic: string;
  /** Held until it is settled. */
  tokens: Tokens;
  limits: Caps;
  pace: Pace;
}

export type Refusal =
  | Extract<ErrorCode, "turn_limit" | "address_limit" | "stream_limit" | "service_limit" | "token_limit">
  | "not_yet_released";

/** The day's tokens, of one install, its address and the whole service. */
export interface Spending {
  install: number;
  address: Tokens;
  service: Tokens;
}

/** A `Spending` as a ledger reads it. */
export type Counters = [
  install: number,
  address: number,
  addressPaced: number,
  all: number,
  allPaced: number,
];

export const spendingOf = ([install, address, addressPaced, all, allPaced]: Counters): Spending => ({
  install,
  address: { charged: address, paced: addressPaced },
  service: { charged: all, paced: allPaced },
});

export interface Verdict {
  /** The first limit in the order of `Refusal` that stood in the way. A refused claim changes nothing. */
  refusal: Refusal | null;
  /** Whether the request opened a turn, rather than joining one. */
  opened: boolean;
  /** The install's turns in the window, this one included. */
  turns: number;
  /** As an earlier request of the turn was settled, or empty. */
  servedBy: string;
  /** Before this claim. */
  spending: Spending;
}

export interface Settlement {
  tokens: Tokens;
  /** What it counts for in its turn. A turn whose requests all count for 0 is refunded. */
  steps: number;
  servedBy?: string;
}

export interface WindowUse {
  used: number;
  /** When there will next be more room than now, or null when the window is empty. */
  freesAt: number | null;
}

export type Subject = { kind: "install" | "address"; id: string };

/**
 * The limiter's records: exact sliding logs of turns and registrations, open requests and the day's
 * tokens. Every change is one atomic step, so any number of replicas may share a ledger.
 */
export interface Ledger {
  /** Besides its own cap, an install may never hold more of the day's tokens than remain for everyone else. */
  admit(claim: Claim): Promise<Verdict>;
  /** Does nothing for a claim that was refused or is already settled. */
  settle(claim: Claim, settlement: Settlement): Promise<void>;
  turns(subject: Subject, limit: number, now: number): Promise<WindowUse>;
  spending(install: string, address: string, now: number): Promise<Spending>;
  /** Adds to an upstream's tokens for the day and gives their sum, or null if that would pass `cap`. */
  spend(upstream: string, tokens: number, now: number, cap: number): Promise<number | null>;
  /** Counts a new install against its address, or returns when that will next be possible. */
  register(address: string, limit: number, now: number): Promise<{ refusedUntil: number | null }>;
  prune(now: number): Promise<void>;
}
