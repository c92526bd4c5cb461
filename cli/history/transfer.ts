import { statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { RecordedEvent } from "../../shared/agent/events.ts";
import { codeOf, UsageError } from "../../shared/errors.ts";
import { closingRow, formatExport } from "../../shared/history/export.ts";
import { toMarkdown } from "../../shared/history/markdown.ts";
import { eventsOf, recordOf, redactEvent } from "../../shared/history/record.ts";
import { type Redact, type Row, toLine } from "../../shared/history/row.ts";
import { isSessionId, newSessionId } from "../../shared/history/session-id.ts";
import { countMarkers } from "../../shared/secrets.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { ifExists, makeFolder, writePrivate } from "../system/files.ts";
import { tryLock } from "../system/lock.ts";
import { sha256 } from "../system/sha256.ts";
import { appendRow } from "./chain.ts";
import { gitCommit } from "./git-commit.ts";
import { hashOf } from "./log-files.ts";
import { outlineOf } from "./log-index.ts";
import { hasSession, type Place, readSession, sessionLockPath } from "./sessions.ts";
import { importedPath, loadVerified } from "./verify.ts";

export type ExportFormat = "jsonl" | "markdown";

export interface Recording {
  id: string;
  rows: Row[];
  /** The last row of the export that it came from. */
  exportRow?: Row;
}

interface ExportOptions {
  warn?(text: string): void;
  /** Hides the secrets that are known now. */
  redact?: Redact;
  /** Hashed rows are exported even if they hold one. */
  keepSecrets?: boolean;
}

/** A session as the text of a file. */
export async function exportSession(
  home: string,
  id: string,
  format: ExportFormat = "jsonl",
  { warn, redact = String, keepSecrets }: ExportOptions = {},
): Promise<string> {
  const { lineage, events } = readSession(home, id);
  // A row is redacted as it is written, but a secret may have become known since.
  if (format === "markdown")
    return toMarkdown(
      id,
      events.flatMap((event) => redactEvent(event, redact) ?? []),
    );
  const { rows } = intact({ id, rows: lineage });
  if (!keepSecrets && eventsOf(rows).some((event) => holdsSecret(event, redact)))
    throw new UsageError(
      "Nothing was exported: this session holds a secret that became known after it was logged, and hashed rows cannot " +
        "leave it out. Export to a .md file, which can, or run `polycode export --keep-secrets` for a copy that stays with you.",
    );
  if (events.some((event) => "other_sessions" in event && event.other_sessions))
    warn?.(
      "This export holds text that was recalled from other sessions in this folder. Read it before you share it.",
    );
  return formatExport(rows, sha256);
}

/** Judged as it would be logged today, since the escapes of a row's JSON can hide a secret from a pattern. */
function holdsSecret(event: RecordedEvent, redact: Redact): boolean {
  const markers = (hide: Redact) => countMarkers(JSON.stringify(recordOf(event, hide)));
  return event.type !== "receipt" && markers(redact) > markers(String);
}

/** Where an export goes and in what form, given the file or folder that was asked for. */
export function exportTarget(
  cwd: string,
  id: string,
  output = ".",
  format: ExportFormat = /\.md$/i.test(output) ? "markdown" : "jsonl",
): { file: string; format: ExportFormat } {
  const target = resolve(cwd, output);
  const isFolder = /[\\/]$/.test(output) || ifExists(() => statSync(target))?.isDirectory();
  return { file: isFolder ? join(target, exportFileName(id, format)) : target, format };
}

/** Replaces a file that is already there only with `force`. */
export function writeExport(file: string, text: string, force = false): void {
  // A device or a pipe, such as /dev/stdout, has no content to lose.
  if (!force && ifExists(() => statSync(file))?.isFile())
    throw new UsageError(`${file} exists. Choose another name, or replace it with --force.`);
  try {
    makeFolder(dirname(file));
    writeFileSync(file, text);
  } catch (error) {
    throw new Error(`${file} cannot be written (${codeOf(error)}). Choose another place.`, { cause: error });
  }
}

function exportFileName(id: string, format: ExportFormat): string {
  return `polycode-${id.slice(0, 8)}.${format === "markdown" ? "md" : "jsonl"}`;
}

/** A session of this home. Throws if its rows have been changed. */
export function recordingOf(home: string, id: string): Recording {
  return intact({ id, rows: readSession(home, id).lineage });
}

/** The session in an export, or each one in a day's file; with `only`, that one. Throws unless the file verifies. */
export function recordingsIn(path: string, only?: string): Recording[] {
  const { kind, rows } = loadVerified(path);
  const exportRow = kind === "export" ? rows.pop() : undefined;
  const bySession = new Map<string, Row[]>();
  for (const row of rows) {
    const id = exportRow ? String(exportRow.data.session) : row.session;
    if (id === null || (only !== undefined && id !== only)) continue;
    if (!bySession.get(id)?.push(row)) bySession.set(id, [row]);
  }
  if (bySession.size === 0)
    throw new UsageError(`${path} holds no session${only ? ` ${oneLine(only)}` : ""}.`);
  return Array.from(bySession, ([id, rows]) => intact({ id, rows, exportRow }));
}

export function theOnly([first, ...rest]: Recording[]): Recording {
  if (first && rest.length === 0) return first;
  const ids = [first, ...rest].slice(0, 20).map((recording) => `\n  ${oneLine(recording?.id ?? "")}`);
  throw new UsageError(
    `The file holds ${rest.length + 1} sessions. Choose one with --session:${ids.join("")}`,
  );
}

/**
 * Makes a session from elsewhere resumable in `cwd`, and returns its id. It keeps its own id unless this
 * home already has a session by that one.
 */
export async function importSession(
  { home, cwd }: Place,
  { id, rows, exportRow }: Recording,
): Promise<string> {
  const end = exportRow ?? (await closingRow(rows, sha256));
  writePrivate(importedPath(home, end.hash), [...rows, end].map(toLine).join(""));
  const data = { export: end.hash, folder: cwd, git_commit: gitCommit(cwd), ...outlineOf(rows) };
  // Of two imports at once, the one that does not get the id's lock takes a new id.
  const release = isSessionId(id) ? tryLock(sessionLockPath(home, id)) : undefined;
  try {
    const session = release && !hasSession(home, id) ? id : newSessionId();
    appendRow(home, { session, type: "import", data, parent: rows.at(-1)?.hash ?? null });
    return session;
  } finally {
    release?.();
  }
}

function intact(recording: Recording): Recording {
  const { id, rows } = recording;
  const isBroken = (row: Row, at: number) =>
    hashOf(row) !== row.hash || (at > 0 && row.parent !== rows[at - 1]?.hash);
  if (rows.some(isBroken))
    throw new Error(
      `Rows of session ${oneLine(id)} were changed or removed. \`polycode --verify\` says where.`,
    );
  return recording;
}
