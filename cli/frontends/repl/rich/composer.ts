import type { TUI } from "@earendil-works/pi-tui";
import { Editor } from "@earendil-works/pi-tui/dist/components/editor.js";
import { matchesKey } from "@earendil-works/pi-tui/dist/keys.js";
import { CURSOR_MARKER } from "@earendil-works/pi-tui/dist/tui.js";
import { UsageError } from "../../../../shared/errors.ts";
import type { Image } from "../../../../shared/models/model.ts";
import { KEY_COMMAND } from "../line.ts";
import type { Controls } from "../view.ts";
import { Completion } from "./completion.ts";
import { dim, LIST_THEME, MARGIN, PROMPT, printable } from "./paint.ts";
import { Pastes } from "./pastes.ts";

/** The editor lays out all of its text for every key. */
const LONGEST_EDITED = 100_000;
const KEYS = { escape: "\x1b", up: "\x1b[A", down: "\x1b[B" };
/** Where the editor's text ends and its suggestions begin. */
const DIVIDER = "\0";

/** pi-tui's editor without its frame. */
class BareEditor extends Editor {
  protected override renderTopBorder(_width: number, hidden: number): string {
    return hidden > 0 ? dim(`↑ ${hidden} more`) : "";
  }

  protected override renderBottomBorder(_width: number, hidden: number): string {
    return DIVIDER + (hidden > 0 ? dim(`↓ ${hidden} more`) : "");
  }
}

/** The message being written. */
export class Composer {
  readonly #editor: Editor;
  readonly #pastes = new Pastes();
  readonly #completion: Completion;

  constructor(screen: TUI, controls: Controls) {
    const editor = new BareEditor(
      screen,
      { borderColor: dim, selectList: LIST_THEME },
      { autocompleteMaxVisible: 8 },
    );
    this.#editor = editor;
    this.#completion = new Completion(() => controls.session);
    editor.focused = true;
    editor.setAutocompleteProvider(this.#completion);
    for (const entry of controls.history.entries.slice(-100)) editor.addToHistory(printable(entry));
    editor.onSubmit = (typed) => {
      const text = this.#pastes.unfold(typed);
      if (!text.trim()) return;
      if (!KEY_COMMAND.test(typed) && controls.session.redact(text) === text) editor.addToHistory(typed);
      controls.submit({ typed, text, images: this.#pastes.imagesIn(text) });
    };
  }

  get text(): string {
    return this.#editor.getText();
  }

  set text(text: string) {
    this.#editor.setText(printable(text));
  }

  /** The text with its pastes unfolded. What the editor would alter, or be slow with, comes back folded. */
  get whole(): string {
    return this.#pastes.unfold(this.text);
  }

  set whole(text: string) {
    const isEditable = text.length <= LONGEST_EDITED && printable(text) === text;
    this.text = isEditable ? text : this.#pastes.fold(text);
  }

  get isSuggesting(): boolean {
    return this.#editor.isShowingAutocomplete();
  }

  get hasFoldedPaste(): boolean {
    return this.whole !== this.text;
  }

  unfoldPastes(): void {
    const unfolded = this.whole;
    if (unfolded.length > LONGEST_EDITED)
      throw new UsageError("That is too long to edit here. Enter sends it whole.");
    if (unfolded !== this.text) this.text = unfolded;
  }

  onPaste(text: string): void {
    this.#editor.insertTextAtCursor(this.#pastes.fold(text));
  }

  onImage(image: Image): void {
    this.#editor.insertTextAtCursor(`${this.#pastes.foldImage(image)} `);
  }

  onKey(key: string): void {
    const editor = this.#editor;
    // Typing can outrun the suggestions, and Enter must not take one that was meant for other text.
    if (matchesKey(key, "enter") && this.isSuggesting && this.#completion.suggestedFor !== this.text)
      editor.handleInput(KEYS.escape);
    const meant = matchesKey(key, "ctrl+p") ? KEYS.up : matchesKey(key, "ctrl+n") ? KEYS.down : key;
    for (let steps = this.#strideOf(key); steps > 0; steps--) editor.handleInput(meant);
  }

  /** The lines of the text, and those of the suggestions. */
  render(width: number, placeholder: string): { text: string[]; suggestions: string[] } {
    const [above = "", ...lines] = this.#editor.render(Math.max(3, width - MARGIN.length));
    const divider = lines.findIndex((line) => line.startsWith(DIVIDER));
    const below = lines[divider]?.slice(DIVIDER.length);
    const rows = this.#inPlaceOfText(placeholder) ?? [...lines.slice(0, divider), ...(below ? [below] : [])];
    return {
      text: [MARGIN + above, ...rows.map((row, index) => (index === 0 ? PROMPT : MARGIN) + row)],
      suggestions: lines.slice(divider + 1),
    };
  }

  #inPlaceOfText(placeholder: string): string[] | undefined {
    if (!this.text) return [CURSOR_MARKER + dim(placeholder)];
    const [command] = KEY_COMMAND.exec(this.text) ?? [];
    return command ? [`/key ${masked(this.text.slice(command.length))}`] : undefined;
  }

  /** A folded paste is crossed and deleted as one character. */
  #strideOf(key: string): number {
    const back = matchesKey(key, "backspace") || matchesKey(key, "left");
    if (!(back || matchesKey(key, "delete") || matchesKey(key, "right"))) return 1;
    const { line, col } = this.#editor.getCursor();
    return this.#pastes.stride(this.#editor.getLines()[line] ?? "", col, back ? "back" : "forward");
  }
}

export function masked(secret: string): string {
  return "•".repeat(Math.min(secret.length, 24)) + CURSOR_MARKER;
}
