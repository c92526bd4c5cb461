import { stripVTControlCharacters } from "node:util";
import { type AgentEvent, type Attachment, isShown } from "../../../shared/agent/events.ts";
import { messageOf, UsageError } from "../../../shared/errors.ts";
import { type Image, ModelError, withAdvice } from "../../../shared/models/model.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { withRoute } from "../../config/flags.ts";
import { homeFile } from "../../config/paths.ts";
import { readQuota } from "../../providers/account.ts";
import { openSession } from "../../session/open.ts";
import type { Frontend, Session } from "../../session/session.ts";
import { asDisplayed } from "../../tools/command-output.ts";
import { OutputEnds } from "../../tools/output-ends.ts";
import { openingQuestions } from "../questions.ts";
import { EXIT, type RunFlags, type Terminal } from "../terminal.ts";
import { InputHistory } from "./input-history.ts";
import { KEY_COMMAND, parseLine, typedAhead } from "./line.ts";
import { askInTerminal, offerPlan } from "./plans.ts";
import type { ReplHost } from "./slash/command.ts";
import { commandsOf, describeUnknown, IN_TERMINAL } from "./slash/table.ts";
import { editText, runCaptured, runCommand, runShell } from "./user-programs.ts";
import { type Controls, type Submission, Tally, type View } from "./view.ts";
import { inReplTerms } from "./words.ts";

interface Pending {
  /** The line that asked for it, if one did. */
  shown?: string;
  /** Those that were pasted into that line. */
  images?: Image[];
  run(signal: AbortSignal): Promise<void> | void;
}

/** Takes what the user submits to the session, a command or the shell, one thing at a time. */
export class Repl implements Controls, ReplHost {
  session!: Session;
  history!: InputHistory;
  tally = new Tally();
  readonly #queue: Pending[] = [];
  /** Handed to the running turn, which has not reached its next step. */
  readonly #steering: { shown: string; text: string }[] = [];
  /** What the model should know with the next prompt. */
  readonly #notes: Attachment[] = [];
  #images?: Image[];
  #lastCommand = "";
  #running?: AbortController;
  #idle = Promise.resolve();
  #left = (_exitCode: number) => {};
  readonly #quotaCheck = new AbortController();

  constructor(
    readonly view: View,
    private readonly flags: RunFlags,
    readonly terminal: Terminal,
  ) {}

  get waiting(): string[] {
    return [...this.#steering, ...this.#queue].flatMap(({ shown }) => shown ?? []);
  }

  async open(interactive: boolean): Promise<void> {
    this.session = await this.#openSession(this.flags, interactive ? openingQuestions(this.terminal) : {});
    this.history = new InputHistory(
      homeFile(this.session.config.home, "input-history.jsonl"),
      this.session.persists,
    );
  }

  /** Resolves to the exit code, once the user has left and the session is closed. */
  async run(): Promise<number> {
    const left = new Promise<number>((resolve) => {
      this.#left = resolve;
    });
    this.view.start(this);
    this.#introduce();
    this.view.setBusy(false);
    const exitCode = await left;
    this.#quotaCheck.abort();
    this.interrupt();
    this.view.close();
    await this.#idle;
    await this.session.close();
    return exitCode;
  }

  leave(exitCode: number = EXIT.done): void {
    this.#left(exitCode);
  }

  interrupt(): void {
    this.#running?.abort();
    for (const { shown } of this.#queue.splice(0))
      if (shown) this.view.say(`Not sent: ${oneLine(shown, 500)}`, "warning");
  }

  finish(): void {
    this.#enqueue({ run: () => this.leave() });
  }

  submitAhead(text: string): boolean {
    const lines = typedAhead(text, Object.keys(commandsOf(this.session, IN_TERMINAL)));
    for (const line of lines ?? []) this.submit({ typed: line, text: line }, { waits: true });
    return lines !== undefined;
  }

  submit(submission: Submission, { waits = false } = {}): void {
    const { typed, text, images } = submission;
    const holdsKey = KEY_COMMAND.test(typed);
    const shown = holdsKey ? "/key" : this.session.redact(typed);
    if (!holdsKey && this.session.redact(text) === text) this.history.add(text);

    const commands = commandsOf(this.session, IN_TERMINAL);
    const line = parseLine(submission, Object.keys(commands));
    if (line.kind === "shell") this.#enqueue({ shown, run: () => this.#runCommand(line.command) });
    else if (line.kind === "shared shell")
      this.#enqueue({ shown, run: () => this.#shareCommand(line.command || this.#lastCommand) });
    else if (line.kind === "unknown")
      this.#now({ shown, run: () => this.view.say(describeUnknown(line.name, commands), "warning") });
    else if (line.kind === "command") {
      const command = commands[line.name];
      const pending: Pending = { shown, images, run: (signal) => command?.run(this, line.argument, signal) };
      if (!waits && command?.isInstant?.(line.argument)) this.#now(pending);
      else this.#enqueue(pending);
    } else if (!waits && !images?.length && this.session.steer(text))
      this.#steering.push({ shown, text: this.session.redact(text) });
    else this.#enqueue({ shown, images, run: (signal) => this.#prompt(text, signal) });
  }

  openShell(typedAhead: string): void {
    const { view } = this;
    const shell = () => {
      // Said only now, since an Enter that is pressed before the terminal is handed over ends no line.
      view.say("This is your own shell. Type exit to come back.", "quiet");
      return runShell(this.session.config, typedAhead);
    };
    this.#enqueue({ run: () => view.lend(shell) });
  }

  openEditor(draft: { whole: string }): void {
    const edit = async () => {
      draft.whole = await editText(this.session.config, draft.whole);
    };
    this.#enqueue({ run: () => this.view.lend(edit) });
  }

  async turn(prompt: string, signal: AbortSignal, more: Attachment[] = []): Promise<void> {
    const result = await this.session.run(prompt, {
      signal,
      attachments: [...this.#notes, ...more],
      images: this.#images,
    });
    const { stop_reason } = result;
    if (stop_reason === "done") this.terminal.onTurnDone(result);
    // A refusal says nothing of what is left, and no reply tells of the network's turns.
    if (stop_reason === "error" || stop_reason === "rate_limited" || this.tally.isNetworkTighter)
      this.#askQuota();
  }

  async offerPlan(signal: AbortSignal): Promise<void> {
    const wish = await offerPlan(this, signal);
    if (wish) this.submit({ typed: wish, text: wish }, { waits: true });
  }

  note(note: Attachment): void {
    this.#notes.push(note);
  }

  async switchTo(resume?: string): Promise<void> {
    const old = this.session;
    // If the other one cannot be opened, this one stays.
    this.session = await this.#openSession({ ...withRoute(this.flags, old.config.flags), resume });
    this.session.mode = old.mode;
    const ended = old.jobs.running.map(({ title }) => `${title} ended with its session.`);
    await old.close();
    this.#introduce();
    if (ended.length > 0) this.view.say(ended.join("\n"), "warning");
  }

  routeChanged(): void {
    this.tally.noteQuota(undefined);
    this.tally.model = undefined;
    this.#askQuota();
  }

  async #prompt(text: string, signal: AbortSignal): Promise<void> {
    await this.turn(text, signal);
    this.#images = undefined;
    // What was typed ahead is the user's answer to a plan.
    if (this.#queue.length === 0) await this.offerPlan(signal);
  }

  #askQuota(): void {
    if (this.session.route.provider !== "hosted") return;
    const { session, tally } = this;
    const { replies } = tally;
    void readQuota(session.config, this.#quotaCheck.signal)
      .then((quota) => {
        if (this.session.route.provider === "hosted" && tally.replies === replies) tally.noteQuota(quota);
        this.view.refresh();
      })
      // A turn reports whatever is wrong with the proxy.
      .catch(() => {});
  }

  #openSession(flags: RunFlags, questions?: Partial<Frontend>): Promise<Session> {
    const { cwd, env } = this.terminal;
    const onEvent = (event: AgentEvent) => this.#onEvent(event);
    const ask: Frontend["ask"] = (question, signal) => askInTerminal(this.view, question, signal);
    return openSession({ cwd, env, flags }, { onEvent, approve: this.view.approve, ask, ...questions });
  }

  #introduce(): void {
    this.#notes.length = 0;
    this.tally = new Tally(this.session.past.filter(isShown));
    this.view.showSession();
    this.routeChanged();
  }

  #onEvent(event: AgentEvent): void {
    if (event.type === "prompt") this.#notes.length = 0;
    if (event.type === "prompt" && event.steering) {
      // Any before it were blocked, and have been reported.
      const taken = this.#steering.splice(0, this.#steering.findIndex(({ text }) => text === event.text) + 1);
      this.view.echo(taken.at(-1)?.shown ?? event.text);
    }
    if (event.type === "turn_end") this.#steering.length = 0;
    this.tally.onEvent(event);
    this.view.onEvent(event);
  }

  async #runCommand(command: string): Promise<void> {
    this.#lastCommand = command;
    const failure = await this.view.lend(() => runCommand(this.session.config, command));
    if (!failure) return;
    this.view.say(failure, "error");
    this.view.say("!! runs it again, and shows the model its output.", "quiet");
  }

  async #shareCommand(command: string): Promise<void> {
    if (!command) throw new UsageError("Give a command, as in !!npm test.");
    this.#lastCommand = command;
    const { view, session, terminal } = this;
    const output = new OutputEnds(session.config.settings.limits.maxOutputChars);
    const failure = await view.lend(() =>
      runCaptured(session.config, command, (text) => {
        terminal.stdout.write(text);
        output.push(text);
      }),
    );
    if (failure) view.say(failure, "error");
    const printed = asDisplayed(output.redacted((text) => session.redact(stripVTControlCharacters(text))));
    this.note({
      name: `output of ${oneLine(session.redact(command), 60)}`,
      text: [`The user ran: ${command}`, printed || "It printed nothing.", failure && `[${failure}]`]
        .filter(Boolean)
        .join("\n"),
    });
    view.say("The model gets this output with your next message.", "quiet");
  }

  #now(pending: Pending): void {
    if (this.#running) void this.#attempt(pending, this.#running.signal);
    else this.#enqueue(pending);
  }

  #enqueue(pending: Pending): void {
    this.#queue.push(pending);
    if (!this.#running) this.#idle = this.#work();
  }

  async #work(): Promise<void> {
    for (let pending = this.#queue.shift(); pending; pending = this.#queue.shift()) {
      this.#running = new AbortController();
      this.#images = pending.images;
      this.view.setBusy(true);
      await this.#attempt(pending, this.#running.signal);
    }
    this.#running = undefined;
    this.view.setBusy(false);
  }

  async #attempt({ shown, run }: Pending, signal: AbortSignal): Promise<void> {
    if (shown) this.view.echo(shown);
    try {
      await run(signal);
    } catch (error) {
      const message = error instanceof ModelError ? withAdvice(error) : messageOf(error);
      if (signal.aborted) this.view.say("Interrupted.", "warning");
      else this.view.say(inReplTerms(this.session.redact(message)), "error");
    }
  }
}
