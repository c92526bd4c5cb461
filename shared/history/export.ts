import type { RecordedEvent } from "../agent/events.ts";
import { recordOf } from "./record.ts";
import { type AsyncSha256, canonicalForm, draftRow, type Redact, type Row, toLine } from "./row.ts";

async function seal(fields: Omit<Row, "v" | "hash">, sha256: AsyncSha256): Promise<Row> {
  const draft = draftRow(fields);
  return { ...draft, hash: await sha256(canonicalForm(draft)) };
}

/** The `export` row, which gives the head and count of the rows before it. */
export async function closingRow(rows: readonly Row[], sha256: AsyncSha256): Promise<Row> {
  const last = rows.at(-1);
  if (!last) throw new Error("There is nothing to export yet.");
  const data = { session: last.session, head: last.hash, count: rows.length };
  const time = new Date().toISOString();
  return seal({ time, session: null, type: "export", data, prev: null, parent: last.hash }, sha256);
}

/** An export file: a session's rows unchanged, and then the closing row. */
export async function formatExport(rows: readonly Row[], sha256: AsyncSha256): Promise<string> {
  return [...rows, await closingRow(rows, sha256)].map(toLine).join("");
}

/** The export of a session that no log holds, such as one in a browser. It should open with a `session` event. */
export async function exportEvents(
  session: string,
  events: readonly { time: string; event: RecordedEvent }[],
  { sha256, redact }: { sha256: AsyncSha256; redact: Redact },
): Promise<string> {
  const rows: Row[] = [];
  for (const { time, event } of events) {
    const parent = rows.at(-1)?.hash ?? null;
    rows.push(await seal({ time, session, ...recordOf(event, redact), prev: parent, parent }, sha256));
  }
  return formatExport(rows, sha256);
}
