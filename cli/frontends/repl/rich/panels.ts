// What the REPL says of itself: the header, the keys, and lists such as the help.
import { visibleWidth } from "@earendil-works/pi-tui/dist/utils.js";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { Session } from "../../../session/session.ts";
import { folderOf, routeOf, TITLE } from "../words.ts";
import { bold, cyan, dim, MARGIN, plain, wrapped } from "./paint.ts";

export const KEYS = [
  ["Enter", "send; during a turn, steer it"],
  ["Ctrl-J, Alt-Enter", "new line"],
  ["Esc, Ctrl-C", "stop the turn"],
  ["Esc Esc", "on an empty line, go back to an earlier prompt"],
  ["Ctrl-D", "leave, as does a second Ctrl-C"],
  ["↑ ↓, Ctrl-R", "recall or search what you typed"],
  ["Tab", "complete a command or path"],
  ["Shift-Tab", "open your shell"],
  ["Ctrl-G", "write the message in your editor"],
  ["Ctrl-V", "paste a screenshot"],
  ["Alt-M, Ctrl-Q", "go to the next mode: manual, edits, plan"],
  ["Ctrl-O", "unfold pastes, to edit them"],
  ["Ctrl-T", "show or hide reasoning"],
] as const;

/** The least room in which a description still reads well beside its name. */
const NARROWEST_COLUMN = 30;

export function headerLines(session: Session, width: number): string[] {
  const bar = `${cyan("▌")} `;
  const rows = [
    [TITLE, bold],
    [routeOf(session), plain],
    [`${folderOf(session)} · /help for commands and keys`, dim],
  ] as const;
  return rows.flatMap(([text, paint]) =>
    wrapped(text, width - MARGIN.length, paint, "").map((line) => bar + line),
  );
}

export function listLines(rows: readonly (readonly [string, string])[], width: number): string[] {
  const column = Math.max(...rows.map(([name]) => visibleWidth(oneLine(name)))) + 2;
  return rows.flatMap(([untrusted, meaning]) => {
    const name = oneLine(untrusted);
    if (width - column < NARROWEST_COLUMN)
      return [...wrapped(name, width, cyan), ...wrapped(meaning, width, dim, MARGIN + MARGIN)];
    return wrapped(meaning, width, dim, MARGIN + cyan(name) + " ".repeat(column - visibleWidth(name)));
  });
}
