import { harmless, oneLine } from "../../shared/terminal-text.ts";
import type { SessionMessage } from "./driver.ts";
import type { SessionInfo } from "./list.ts";

const PREVIEW_CHARS = 60;

const COLUMNS = {
  NAME: (info) => info.sessionName,
  PROVIDER: (info) => info.provider,
  SESSION: (info) => info.sessionId,
  STATE: (info) => (info.active ? "running" : info.sessionId ? "idle" : "reserved"),
  UPDATED: (info) => localTime(info.updatedAt),
  FOLDER: (info) => info.cwd,
  MESSAGE: (info) => info.message && oneLine(info.message, PREVIEW_CHARS),
} satisfies Record<string, (info: SessionInfo) => string | undefined>;

function localTime(iso: string): string {
  const time = new Date(iso);
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 16).replace("T", " ");
}

export function sessionTable(sessions: SessionInfo[], lastColumn?: "FOLDER" | "MESSAGE"): string {
  const titles = ["NAME", "PROVIDER", "SESSION", "STATE", "UPDATED", lastColumn ?? []] as const;
  const columns = titles.flat().map((title) => {
    const cells = [title, ...sessions.map((info) => oneLine(COLUMNS[title](info) ?? "-", 300))];
    const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), 0);
    return cells.map((cell) => cell.padEnd(width));
  });
  const line = (_: unknown, row: number) => columns.map((cells) => cells[row]).join("  ");
  return Array.from({ length: sessions.length + 1 }, line)
    .map((text) => `${text.trimEnd()}\n`)
    .join("");
}

export function sessionDetails(info: SessionInfo & { messages: SessionMessage[] }): string {
  const details = Object.entries({
    Name: info.sessionName,
    Provider: info.provider,
    Session: info.sessionId,
    Model: info.model,
    Mode: info.permissionMode,
    Folder: info.cwd,
    File: info.path,
    Updated: COLUMNS.UPDATED(info),
    State: COLUMNS.STATE(info),
  }).flatMap(([label, value]) => (value ? `${`${label}:`.padEnd(10)}${value}\n` : []));
  const conversation = info.messages.map(({ role, text }) => `\n[${role}]\n${text.trimEnd()}\n`);
  return harmless([...details, ...conversation].join(""));
}

/** JSON for scripts: snake_case like all that polycode prints, and null for what is unknown. */
export function toJson(value: object): string {
  const snakeCase = (key: string) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const convert = (object: object) =>
    Object.fromEntries(Object.entries(object).map(([key, field]) => [snakeCase(key), field ?? null]));
  return `${JSON.stringify(Array.isArray(value) ? value.map(convert) : convert(value))}\n`;
}
