// Checks the receipts in a history: a proxy's signed word that the chain once had a certain head.
import QuickLRU from "quick-lru";
import type { Row } from "../../shared/history/row.ts";
import { stringAt, tryParseObject } from "../../shared/json.ts";
import { publicJwk, type ReceiptClaims } from "../../shared/protocol/wire.ts";
import { keyOfReceipt } from "../config/witnesses.ts";
import { type Finding, MAX_FINDINGS, type OnRow, type Verdict } from "./verify.ts";

/** A receipt follows the row that it signs within moments, so only so many hashes are kept. */
const ROWS_IN_VIEW = 10_000;

/** What a proxy has just said. */
export interface Testimony {
  proxy: string;
  keys: string[];
  /** This install's latest receipt, when the log is this machine's. */
  latest?: string;
}

export interface WitnessedVerdict extends Verdict {
  /** How many receipts hold. */
  witnessed: number;
}

type Place = Omit<Finding, "message">;
type Sighting = Place & { proxy: string; token: string; hasHead: boolean; hasPrev: boolean; isCut: boolean };

/** Unchecked. */
const claimsOf = (token: string) =>
  (tryParseObject(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()) ??
    {}) as Partial<ReceiptClaims>;

async function isSignedBy(token: string, key: string): Promise<boolean> {
  const { compactVerify } = await import("jose/jws/compact/verify");
  return compactVerify(token, publicJwk(key), { algorithms: ["EdDSA"] }).then(
    () => true,
    () => false,
  );
}

/**
 * Runs `verify`, and adds what the receipts show. `pinned` has the keys that each proxy has used with this
 * machine. Only its own log must hold every receipt, and hold none by another key.
 */
export async function verifyWitnessed(
  verify: (onRow: OnRow) => Verdict,
  {
    pinned,
    isOwnLog,
    testimony,
  }: { pinned: Record<string, string[]>; isOwnLog: boolean; testimony?: Testimony },
): Promise<WitnessedVerdict> {
  const latest = testimony?.latest ? claimsOf(testimony.latest) : undefined;
  const inView = new QuickLRU<string, true>({ maxSize: ROWS_IN_VIEW });
  const sightings: Sighting[] = [];
  let first: Row | undefined;
  let end: Place = { file: "history", line: 0 };
  let rows = 0;
  let hasLatestHead = false;

  const verdict = verify((row, place) => {
    first ??= row;
    end = place;
    hasLatestHead ||= row.hash === latest?.head;
    if (row.type === "receipt") {
      const token = stringAt(row.data, "receipt") ?? "";
      const { head = "", prev = "" } = claimsOf(token);
      const isCut = (first.prev !== null || first.parent !== null) && !inView.has(row.parent ?? "");
      const [hasHead, hasPrev] = [inView.has(head), inView.has(prev) || rows > ROWS_IN_VIEW];
      sightings.push({ ...place, proxy: stringAt(row.data, "proxy") ?? "", token, hasHead, hasPrev, isCut });
    }
    inView.set(row.hash, true);
    rows++;
  });

  const report = (findings: Finding[], { file, line }: Place, message: string) => {
    if (findings.length < MAX_FINDINGS) findings.push({ file, line, message });
  };
  const { breaks, notes } = verdict;
  const held = new Map<string, Sighting>();
  const unchecked = new Set<string>();

  for (const sighting of sightings) {
    const { proxy, token, hasHead, isCut } = sighting;
    const key = keyOfReceipt(token) ?? "";
    const isAsked = testimony !== undefined && (proxy === testimony.proxy || testimony.keys.includes(key));
    const trusted = isAsked ? testimony.keys : Object.hasOwn(pinned, proxy) ? pinned[proxy] : undefined;
    if (!(await isSignedBy(token, key)))
      report(breaks, sighting, "this receipt was altered: its signature is wrong");
    else if (!hasHead && !isCut)
      report(breaks, sighting, "the history was rewritten: this receipt signs a row that is not before it");
    else if (trusted?.includes(key)) hasHead && held.set(token, sighting);
    else if (isAsked || (isOwnLog && trusted))
      report(breaks, sighting, `this receipt is forged: its key is not one of ${proxy}`);
    else if (!unchecked.has(proxy)) {
      unchecked.add(proxy);
      report(
        notes,
        sighting,
        `receipts that name ${proxy} are not counted, as their key is not known here. If you trust that proxy, give its address to --ask-proxy`,
      );
    }
  }

  // One receipt can be lost on its way here, but the next then names a head that the log has.
  const numbered = Array.from(held, ([token, sighting]) => ({
    sub: "",
    seq: 0,
    ...claimsOf(token),
    sighting,
  }));
  const lastSeen = new Map<string, number>();
  for (const { sub, seq, sighting } of isOwnLog ? numbered.sort((a, b) => a.seq - b.seq) : []) {
    const missing = seq - 1 - (lastSeen.get(sub) ?? 0);
    const wasPruned = !lastSeen.has(sub) && first?.prev !== null;
    lastSeen.set(sub, seq);
    if (missing < 1 || (missing === 1 && sighting.hasPrev)) continue;
    const which = missing === 1 ? `receipt ${seq - 1} is` : `receipts ${seq - missing} to ${seq - 1} are`;
    const message = `this install's ${which} not in the log: rows were removed, or the install is used elsewhere too`;
    report(sub === latest?.sub && !wasPruned ? breaks : notes, sighting, message);
  }

  if (latest && !hasLatestHead) {
    report(
      breaks,
      end,
      `the proxy's latest receipt, number ${latest.seq}, signs a row that the log does not have: it was rewritten or cut, or the install is used elsewhere too`,
    );
  } else if (testimony && isOwnLog && !latest) {
    report(notes, end, "the proxy has no receipt for this machine's install");
  }
  return { ...verdict, witnessed: held.size };
}
