import { Input } from "@earendil-works/pi-tui/dist/components/input.js";
import { SelectList } from "@earendil-works/pi-tui/dist/components/select-list.js";
import { matchesKey } from "@earendil-works/pi-tui/dist/keys.js";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { Choice } from "../view.ts";
import { masked } from "./composer.ts";
import type { KeyboardListener } from "./keyboard.ts";
import { bold, cyan, dim, fit, LIST_THEME, MARGIN, PROMPT, printable, wrapped } from "./paint.ts";

/** A question that takes the editor's place until it is answered. Esc is handled for it. */
export interface Dialog extends KeyboardListener {
  readonly hint: string;
  /** Takes Esc as a step back, if there is one. Returns whether it did. */
  back?(): boolean;
  render(width: number): string[];
}

export type Asking<Answer> = (answer: (value: Answer) => void) => Dialog;

const VISIBLE_CHOICES = 8;
const LONGEST_ANSWER = 10_000;

function lineEditor(): Input {
  const input = new Input({ prompt: "" });
  input.focused = true;
  return input;
}

function pasteInto(input: Input, text: string): void {
  const line = printable(
    text
      .slice(0, LONGEST_ANSWER)
      .trim()
      .replace(/[\r\n]+/g, " "),
  );
  input.handleInput(`\x1b[200~${line}\x1b[201~`);
}

export function askText(question: string, { secret = false } = {}): Asking<string> {
  return (answer) => {
    const input = lineEditor();
    input.onSubmit = (text) => answer(text.trim());
    return {
      hint: "Enter to confirm · Esc to cancel",
      onKey: (key) => input.handleInput(key),
      onPaste: (text) => pasteInto(input, text),
      render: (width) => [
        ...wrapped(question, width, bold),
        PROMPT + (secret ? masked(input.getValue()) : input.render(width - MARGIN.length)[0]),
      ],
    };
  };
}

export interface Option<Value> {
  /** The letter that chooses it. */
  key: "y" | "e" | "a" | "n" | "r";
  label: string;
  value: Value;
}

export function isLetter(key: string, letter: Option<unknown>["key"]): boolean {
  return matchesKey(key, letter) || matchesKey(key, `shift+${letter}`);
}

/** A few answers, each with a letter. A paste chooses none. */
export function askOption<Value>(lead: (width: number) => string[], options: Option<Value>[]): Asking<Value> {
  return (answer) => {
    let selected = 0;
    return {
      hint: "A letter, or ↑↓ Enter · Esc to stop",
      onPaste() {},
      onKey(key) {
        if (matchesKey(key, "down")) selected = (selected + 1) % options.length;
        if (matchesKey(key, "up")) selected = (selected + options.length - 1) % options.length;
        const chosen = matchesKey(key, "enter")
          ? options[selected]
          : options.find((option) => isLetter(key, option.key));
        if (chosen) answer(chosen.value);
      },
      render: (width) => [
        ...lead(width),
        ...options.flatMap(({ key, label }, index) =>
          index === selected
            ? wrapped(label, width, cyan, cyan(`› ${bold(key)}  `))
            : wrapped(label, width, undefined, `${MARGIN}${bold(key)}  `),
        ),
      ],
    };
  };
}

/** A word fits best where it starts and ends one of the text's, so `20b` fits `oss-20b` better than `oss-120b`. */
function fitOf(word: string, text: string): number {
  const isEdge = (at: number) => !/[\p{L}\p{N}]/u.test(text[at] ?? "");
  let best = 0;
  for (let at = text.indexOf(word); at !== -1; at = text.indexOf(word, at + 1))
    best = Math.max(best, 2 * Number(isEdge(at - 1)) + Number(isEdge(at + word.length)));
  return best;
}

/** The items that hold every word typed, the best fit first and otherwise in their order. */
export function bestMatches<Item extends { searched: string }>(
  items: readonly Item[],
  typed: string,
): Item[] {
  const words = typed.toLowerCase().split(" ").filter(Boolean);
  const scoreOf = (text: string) =>
    words.reduce((sum, word) => sum + fitOf(word, text), Number(text.endsWith(words.join(" "))));
  return items
    .filter(({ searched }) => words.every((word) => searched.includes(word)))
    .map((item) => ({ item, score: scoreOf(item.searched) + Number(item.searched === words.join(" ")) }))
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}

/** A list that narrows as the user types. */
export function askChoice(title: string, choices: Choice[], current?: string): Asking<string> {
  const items = choices.map(({ value, label, description }) => ({
    value,
    label: oneLine(label, 300),
    description: description && oneLine(description),
    searched: label.toLowerCase(),
  }));
  return (answer) => {
    const input = lineEditor();
    const listOfMatches = () => {
      const matches = bestMatches(items, input.getValue());
      const theme = { ...LIST_THEME, noMatch: () => dim(`${MARGIN}Nothing matches.`) };
      const list = new SelectList(matches, VISIBLE_CHOICES, theme, {
        minPrimaryColumnWidth: 10,
        maxPrimaryColumnWidth: 52,
      });
      list.onSelect = ({ value }) => answer(value);
      return list;
    };
    let list = listOfMatches();
    list.setSelectedIndex(items.findIndex(({ value }) => value === current));
    return {
      hint: "Type to search · ↑↓ Enter · Esc",
      onPaste(text) {
        pasteInto(input, text);
        list = listOfMatches();
      },
      onKey(key) {
        if (matchesKey(key, "ctrl+r")) return list.handleInput("\x1b[B");
        const steers = (["up", "down", "pageUp", "pageDown", "enter"] as const).some((name) =>
          matchesKey(key, name),
        );
        if (steers) return list.handleInput(key);
        input.handleInput(key);
        list = listOfMatches();
      },
      render: (width) => [
        fit(MARGIN + bold(oneLine(title)), width),
        PROMPT + input.render(width - MARGIN.length)[0],
        ...list.render(width),
      ],
    };
  };
}
