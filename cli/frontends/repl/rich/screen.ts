import { stripVTControlCharacters } from "node:util";
import type { Terminal } from "@earendil-works/pi-tui/dist/terminal.js";
import {
  CURSOR_MARKER,
  FAKE_CURSOR_END,
  FAKE_CURSOR_START,
  TuiBase,
} from "@earendil-works/pi-tui/dist/tui.js";
import { visibleWidth } from "@earendil-works/pi-tui/dist/utils.js";

const FRAME = { begin: "\x1b[?2026h\x1b[?25l", end: "\x1b[?2026l" };
const WRAP = { on: "\x1b[?7h", off: "\x1b[?7l" };
const ERASE = { line: "\x1b[2K", below: "\x1b[J", screen: "\x1b[H\x1b[2J" };
const SHOW_CURSOR = "\x1b[?25h";

const up = (rows: number) => (rows > 0 ? `\x1b[${rows}A` : "");

/**
 * Prints finished lines once, into the terminal's own scrollback, and redraws only the few live lines below them.
 * So a key costs the same in any session. pi-tui's own screen keeps every line, and wipes the scrollback on a resize.
 */
export class Screen extends TuiBase {
  readonly mode = "regular";
  #finished: string[] = [];
  #live: string[] = [];
  #caret = { row: 0, column: 0 };
  #size = { columns: 0, rows: 0 };
  #soon?: NodeJS.Immediate;

  constructor(
    terminal: Terminal,
    private readonly colours: boolean,
  ) {
    super(terminal, true);
    this.stopped = true;
  }

  get isOpen(): boolean {
    return !this.stopped;
  }

  print(lines: readonly string[]): void {
    for (const line of lines) this.#finished.push(line);
    this.requestRender();
  }

  /** Draws without the usual pause between frames, once all the keys of this read have been taken. */
  renderSoon(): void {
    this.#soon ??= setImmediate(() => {
      this.#soon = undefined;
      this.renderNow();
    });
  }

  /** Prints what is waiting, and takes the live lines away. */
  flush(): void {
    if (this.#finished.length + this.#live.length > 0) this.#draw([]);
  }

  wipe(): void {
    this.flush();
    this.terminal.write(ERASE.screen);
    this.requestRender();
  }

  protected override afterTerminalStart(): void {
    // Moves to a fresh line only if another program left this one unfinished.
    this.terminal.write(`${" ".repeat(this.terminal.columns)}\r`);
    // A frame that was asked for while it was stopped still counts as coming, and would keep any other from being drawn.
    this.renderSoon();
  }

  protected override beforeTerminalStop(): void {
    this.flush();
  }

  protected override getExitRestoreSuffix(): string {
    return SHOW_CURSOR;
  }

  protected doRender(): void {
    if (this.stopped) return;
    // A line that has scrolled off could not be redrawn.
    this.#draw(this.render(this.terminal.columns).slice(-Math.max(1, this.terminal.rows - 1)));
  }

  #draw(marked: readonly string[]): void {
    const { columns, rows } = this.terminal;
    const caret = caretIn(marked);
    const live = marked.map((line) => this.#styled(withoutMarks(line).trimEnd()));
    const finished = this.#finished.splice(0);
    const hasMoved = finished.length > 0 || columns !== this.#size.columns || rows !== this.#size.rows;
    const mayLeaveRows = hasMoved || live.length < this.#live.length;

    const drawn = live.map((line, row) => {
      if (mayLeaveRows && row === live.length - 1) return ERASE.below + line;
      return !hasMoved && line === this.#live[row] ? "" : ERASE.line + line;
    });
    const lastRow = Math.max(0, live.length - 1);
    const frame = [
      `${FRAME.begin}\r${up(this.#rowsAboveCaret(columns))}`,
      ...finished.map((line) => `${ERASE.line}${this.#styled(line)}\r\n`),
      // Unwrapped, a line takes one row even where the terminal measures a character differently.
      live.length > 0 ? WRAP.off + drawn.join("\r\n") + WRAP.on : ERASE.below,
      caret ? `${up(lastRow - caret.row)}\x1b[${caret.column + 1}G` : "\r",
      caret || live.length === 0 ? SHOW_CURSOR : "",
      FRAME.end,
    ];
    this.terminal.write(frame.join(""));
    this.#live = live;
    this.#caret = caret ?? { row: lastRow, column: 0 };
    this.#size = { columns, rows };
  }

  /** A terminal that has narrowed has folded the longer lines. */
  #rowsAboveCaret(columns: number): number {
    const { row, column } = this.#caret;
    if (columns >= this.#size.columns) return row;
    const rowsOf = (line: string) => Math.max(1, Math.ceil(visibleWidth(line) / columns));
    const above = this.#live.slice(0, row).reduce((sum, line) => sum + rowsOf(line), 0);
    return above + Math.min(Math.floor(column / columns), rowsOf(this.#live[row] ?? "") - 1);
  }

  #styled(line: string): string {
    if (!this.colours) return stripVTControlCharacters(line);
    return line.includes("\x1b") ? `${line}\x1b[0m` : line;
  }
}

/** The real cursor goes there, as that is where an input method opens its window. */
function caretIn(lines: readonly string[]): { row: number; column: number } | undefined {
  const row = lines.findIndex((line) => line.includes(CURSOR_MARKER));
  const [before] = lines[row]?.split(CURSOR_MARKER) ?? [];
  return before === undefined ? undefined : { row, column: visibleWidth(before) };
}

function withoutMarks(line: string): string {
  return [CURSOR_MARKER, FAKE_CURSOR_START, FAKE_CURSOR_END].reduce(
    (rest, mark) => rest.replaceAll(mark, ""),
    line,
  );
}
