import type { ErrorCode } from "../../shared/protocol/errors.ts";
import { DAY, HOUR, MINUTE } from "../time.ts";

export const TURN_WINDOW = HOUR;
export const REGISTRATION_WINDOW = DAY;
export const REQUESTS_PER_TURN = 50;
/** No request may last longer. A slot that a crashed replica held frees itself after this. */
export const LONGEST_REQUEST = 10 * MINUTE;

export interface Limits {
  turnsPerInstall: number;
  turnsPerAddress: number;
  streamsPerInstall: number;
  tokensPerInstall: number;
  tokensPerAddress: number;
  tokensPerDay: number;
}

/** One request asking to be let in. */
export interface Claim {
  id: string;
  now: number;
  install: string;
  /** A keyed hash, never the address itself. */
  address: string;
  turn: string;
  /** The most that it could spend. Held until it is settled. */
  tokens: number;
  limits: Limits;
}

export type Refusal = Extract<
  ErrorCode,
  "turn_limit" | "address_limit" | "stream_limit" | "service_limit" | "token_limit"
>;

export interface Verdict {
  /** The first limit in the order of `Refusal` that stood in the way. A refused claim changes nothing. */
  refusal: Refusal | null;
  /** Whether the request opened a turn, rather than joining one. */
  charged: boolean;
  /** The install's turns in the window, this one included. */
  turns: number;
}

export interface Settlement {
  tokens: number;
  /** The proxy or the upstream failed. A turn that has only such requests is refunded. */
  failed: boolean;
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
  /**
   * Besides its own cap, an install may never hold more of the day's tokens than remain for everyone
   * else. So one takes at most half, the next half of the rest, and a newcomer always finds some.
   */
  admit(claim: Claim): Promise<Verdict>;
  /** Does nothing for a claim that was refused or is already settled. */
  settle(claim: Claim, settlement: Settlement): Promise<void>;
  turns(subject: Subject, limit: number, now: number): Promise<WindowUse>;
  /** Counts a new install against its address, or returns when that will next be possible. */
  register(address: string, limit: number, now: number): Promise<{ refusedUntil: number | null }>;
  /** Spent or held by the whole service on the UTC day of `now`. */
  tokensUsed(now: number): Promise<number>;
  prune(now: number): Promise<void>;
}
