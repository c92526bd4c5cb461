import { setTimeout as sleep } from "node:timers/promises";
import { isKeyRelease, matchesKey } from "@earendil-works/pi-tui/dist/keys.js";
import { ProcessTerminal } from "@earendil-works/pi-tui/dist/terminal.js";
import { setCapabilities } from "@earendil-works/pi-tui/dist/terminal-image.js";
import { type AgentEvent, isShown } from "../../../../shared/agent/events.ts";
import { messageOf } from "../../../../shared/errors.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { Approver } from "../../../safety/approval.ts";
import type { Terminal } from "../../terminal.ts";
import { KEY_COMMAND } from "../line.ts";
import { MODES, NEXT_MODE } from "../slash/conversation.ts";
import type { Choice, Controls, Tone, View } from "../view.ts";
import { Composer } from "./composer.ts";
import { askChoice, askText } from "./dialogs.ts";
import { Keyboard } from "./keyboard.ts";
import { Notifier } from "./notifier.ts";
import { dim, fit, MARGIN, wrapped, yellow } from "./paint.ts";
import { headerLines, KEYS, listLines } from "./panels.ts";
import { Questions } from "./questions.ts";
import { Screen } from "./screen.ts";
import { Progress, SPIN_MS, statusLine } from "./status.ts";
import { fileDiffLines } from "./tool-lines.ts";
import { Transcript } from "./transcript.ts";

/** An approval waits for this long a pause in typing, so that a stray letter cannot answer it. */
const TYPING_PAUSE_MS = 1_000;
const DOUBLE_ESCAPE_MS = 1_000;

/** The REPL on a terminal that can move its cursor: the transcript scrolls away above an editor and a status line. */
export class RichView implements View {
  readonly keys = KEYS;
  readonly #screen: Screen;
  readonly #transcript: Transcript;
  readonly #questions: Questions;
  readonly #notifier: Notifier;
  #controls!: Controls;
  #keyboard!: Keyboard;
  #composer!: Composer;
  #progress?: Progress;
  #spin?: NodeJS.Timeout;
  #lastTyped = 0;
  #escapedAt = Number.NEGATIVE_INFINITY;
  /** Stands in for the status line until the next key. */
  #hint?: string;
  #hasTurnEnded = false;
  #aboutToLeave = false;
  #isClosed = false;

  constructor(private readonly terminal: Terminal) {
    // A link shows where it leads, and the terminal need not be probed.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false });
    const screen = new Screen(new ProcessTerminal(), !terminal.env.NO_COLOR);
    this.#screen = screen;
    this.#transcript = new Transcript({ width: () => this.#width, print: (lines) => screen.print(lines) });
    this.#questions = new Questions(screen, (lines) => this.#transcript.add(lines));
    this.#notifier = new Notifier(
      terminal,
      () => this.#controls.session.config.settings.terminal.notifyAfter,
    );
  }

  get #width(): number {
    return this.#screen.terminal.columns;
  }

  start(controls: Controls): void {
    const screen = this.#screen;
    this.#controls = controls;
    this.#composer = new Composer(screen, controls);
    this.#keyboard = new Keyboard({
      onKey: (key) => this.#take(() => this.#onKey(key)),
      onPaste: (text) => this.#take(() => (this.#questions.dialog ?? this.#composer).onPaste(text)),
      onLines: (text) => this.#onLines(text),
      onEnd: () => controls.finish(),
    });
    screen.addChild({ render: (width) => this.#render(width), invalidate() {} });
    screen.addInputListener((input) => {
      if (!isKeyRelease(input)) this.#keyboard.push(input);
      return { consume: true };
    });
    for (const gone of ["end", "error"]) this.terminal.stdin.on(gone, () => controls.leave());
    // While the terminal is lent, these are meant for the program that has it.
    process.on("SIGINT", this.#onSigint);
    process.on("SIGQUIT", () => screen.isOpen && controls.leave(131));
    screen.setSuspendSignalHandler(() => this.#suspend());
    screen.start();
  }

  showSession(): void {
    const { session } = this.#controls;
    this.#transcript.add(headerLines(session, this.#width));
    this.#transcript.replay(session.past.filter(isShown));
    this.#screen.renderNow();
  }

  onEvent(event: AgentEvent): void {
    this.#transcript.onEvent(event);
    this.#progress?.onEvent(event);
    this.#hasTurnEnded ||= event.type === "turn_end";
    if (event.type === "turn_end") this.#hint = undefined;
    if (event.type === "turn_end" && event.tokens.input > 0 && this.#progress)
      this.#transcript.add(wrapped(this.#progress.summary(event), this.#width, dim));
    this.refresh();
  }

  echo = (typed: string) => this.#transcript.echo(typed);
  list = (rows: readonly (readonly [string, string])[]) => this.#transcript.add(listLines(rows, this.#width));
  showDiff = (path: string, diff: string) => this.#transcript.add(fileDiffLines(path, diff, this.#width));
  draft = (text: string) => {
    if (!this.#composer.text) this.#composer.whole = text;
  };
  toggleReasoning = () => this.#transcript.toggleReasoning();
  refresh = () => this.#screen.requestRender();
  clear = () => this.#screen.wipe();
  askLine = (question: string, signal: AbortSignal) =>
    this.#notifier.asking(this.#questions.ask(askText(question), signal));
  askSecret = (question: string) => this.#questions.ask(askText(question, { secret: true }));
  confirm = (question: string) => this.#notifier.asking(this.#questions.confirm(question));
  pick = (title: string, choices: Choice[], current?: string) =>
    this.#questions.ask(askChoice(title, choices, current));

  say(text: string, tone?: Tone): void {
    this.#transcript.say(text, tone);
    if (!this.#screen.isOpen) this.#screen.flush();
  }

  approve: Approver = async (request, signal) => {
    const isWriting = () => this.#composer.text || this.#questions.dialog;
    while (isWriting() && Date.now() - this.#lastTyped < TYPING_PAUSE_MS)
      await sleep(SPIN_MS, null, { signal });
    const question = this.#notifier.asking(this.#questions.approve(request, signal));
    const answer = await (this.#progress?.pausedFor(question) ?? question);
    if (!answer) this.#controls.interrupt();
    signal.throwIfAborted();
    return answer ?? { answer: "no" };
  };

  setBusy(busy: boolean): void {
    clearInterval(this.#spin);
    if (!busy && this.#hasTurnEnded && !this.#isClosed) this.#notifier.turnEnded();
    this.#hasTurnEnded = false;
    this.#progress = busy ? new Progress() : undefined;
    if (busy) this.#spin = setInterval(() => this.#questions.dialog ?? this.refresh(), SPIN_MS).unref();
    this.refresh();
  }

  async lend<Result>(use: () => Promise<Result>): Promise<Result> {
    this.#screen.stop();
    try {
      return await use();
    } finally {
      this.#notifier.onKey();
      if (!this.#isClosed) this.#screen.start();
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#questions.end();
    process.off("SIGINT", this.#onSigint);
    if (this.#screen.isOpen) this.#screen.stop();
    else this.#screen.flush();
  }

  readonly #onSigint = () => this.#screen.isOpen && this.#take(() => this.#onCtrlC());

  #suspend(): void {
    this.#screen.stop();
    // The whole job stops here, as on any other program's Ctrl-Z, and goes on from here.
    process.kill(0, "SIGTSTP");
    this.#screen.start();
  }

  #take(input: () => void): void {
    this.#lastTyped = Date.now();
    this.#notifier.onKey();
    this.#hint = undefined;
    try {
      input();
    } catch (error) {
      this.say(messageOf(error), "error");
    }
    this.#screen.renderSoon();
  }

  #onLines(text: string): boolean {
    const { dialog } = this.#questions;
    if (dialog) return dialog.onLines?.(text) ?? false;
    return !this.#composer.text && this.#controls.submitAhead(text);
  }

  #onKey(key: string): void {
    this.#aboutToLeave &&= matchesKey(key, "ctrl+c");
    const [controls, composer] = [this.#controls, this.#composer];
    if (matchesKey(key, "ctrl+c")) this.#onCtrlC();
    else if (matchesKey(key, "ctrl+z") && process.platform !== "win32") this.#suspend();
    else if (matchesKey(key, "ctrl+l")) this.clear();
    else if (this.#questions.takesKey(key)) return;
    else if (matchesKey(key, "escape") && !composer.isSuggesting) this.#onEscape();
    else if (matchesKey(key, "ctrl+d") && !composer.text) controls.leave();
    else if (matchesKey(key, "shift+tab")) this.#openShell();
    else if (matchesKey(key, "ctrl+g")) this.#openEditor();
    else if (matchesKey(key, "alt+m") || matchesKey(key, "ctrl+q")) this.#cycleMode();
    else if (matchesKey(key, "ctrl+v") || matchesKey(key, "alt+v")) this.#pasteClipboard();
    else if (matchesKey(key, "ctrl+o")) composer.unfoldPastes();
    else if (matchesKey(key, "ctrl+t")) this.toggleReasoning();
    else if (matchesKey(key, "ctrl+r")) void this.#searchHistory();
    else composer.onKey(key);
  }

  #openShell(): void {
    if (this.#progress) this.#hint = "The shell opens between turns. Esc stops this one";
    else this.#keyboard.passToShell((lines) => this.#controls.openShell(lines));
  }

  #openEditor(): void {
    if (this.#progress) this.#hint = "The editor opens between turns. Esc stops this one";
    // Not at once, so that the rest of this read still reaches the draft.
    else
      setImmediate(() => KEY_COMMAND.test(this.#composer.text) || this.#controls.openEditor(this.#composer));
  }

  #cycleMode(): void {
    const { session } = this.#controls;
    session.mode = NEXT_MODE[session.mode];
    this.#hint = `${session.mode}, which ${MODES[session.mode]}`;
  }

  #pasteClipboard(): void {
    const paste = async () => {
      const pasted = await (await import("../clipboard.ts")).paste(this.#controls.session);
      if (typeof pasted === "string") this.#composer.onPaste(pasted);
      else this.#composer.onImage(pasted);
      this.refresh();
    };
    this.#keyboard.holdUntil(paste().catch((error) => this.say(messageOf(error), "error")));
  }

  /** An Esc that stops a turn is not the first of two. */
  #onEscape(): void {
    const isIdle = !this.#progress && !this.#composer.text;
    const isSecond = isIdle && performance.now() - this.#escapedAt < DOUBLE_ESCAPE_MS;
    this.#escapedAt = isIdle && !isSecond ? performance.now() : Number.NEGATIVE_INFINITY;
    if (isSecond) this.#controls.submit({ typed: "/rewind", text: "/rewind" });
    else this.#controls.interrupt();
  }

  #onCtrlC(): void {
    if (this.#aboutToLeave) this.#controls.leave();
    const isOccupied = this.#progress || this.#questions.dialog;
    this.#questions.dismiss();
    this.#controls.interrupt();
    if (!isOccupied) this.#composer.text = "";
    this.#aboutToLeave = true;
  }

  async #searchHistory(): Promise<void> {
    const choices = this.#controls.history.entries.reverse().map((value) => ({ value, label: value }));
    const found = await this.pick("Search what you typed before", choices);
    if (found !== undefined) this.#composer.text = found;
  }

  #render(width: number): string[] {
    const { dialog } = this.#questions;
    const rule = dim("─".repeat(width - 1));
    const live = this.#transcript.live(width);
    if (dialog) return [...live, "", ...dialog.render(width), rule, fit(MARGIN + dim(dialog.hint), width)];

    const busy = this.#progress ? ["", ...this.#progress.render(width)] : [];
    const waiting = this.#controls.waiting.map((text) =>
      fit(dim(`${MARGIN}next: ${oneLine(text, width)}`), width),
    );
    const placeholder = this.#progress ? "Type to steer" : "Ask, or describe a change";
    const { text, suggestions } = this.#composer.render(width, placeholder);
    const footer = suggestions.length > 0 ? suggestions : [this.#footer(width)];
    return [...live, ...busy, ...waiting, ...text, rule, ...footer];
  }

  #footer(width: number): string {
    if (this.#aboutToLeave) return fit(MARGIN + yellow("Press Ctrl-C again to leave"), width);
    if (this.#hint) return fit(MARGIN + yellow(this.#hint), width);
    if (this.#composer.hasFoldedPaste) return fit(MARGIN + dim("Ctrl-O unfolds the paste"), width);
    return statusLine(this.#controls, width);
  }
}
