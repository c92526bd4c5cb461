import type { AgentEvent, Attachment } from "../../../shared/agent/events.ts";
import { messageOf } from "../../../shared/errors.ts";
import { ModelError } from "../../../shared/models/model.ts";
import { withAdvice } from "../../../shared/models/retry.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { type Context, EXIT } from "../../commands/command.ts";
import { homeFile } from "../../config/paths.ts";
import type { Session } from "../../session/session.ts";
import type { RunFlags } from "../flags.ts";
import { startSession } from "../start.ts";
import type { CommandHost } from "./commands/command.ts";
import { commandsOf, describeUnknown } from "./commands/table.ts";
import { InputHistory } from "./input-history.ts";
import { intentOf, KEY_COMMAND, typedAhead } from "./intent.ts";
import { Tally } from "./tally.ts";
import { runUserShell } from "./user-shell.ts";
import type { Controls, Submission, View } from "./view.ts";
import { inReplTerms } from "./words.ts";

interface Job {
  /** The line that asked for it, if one did. */
  shown?: string;
  run(signal: AbortSignal): Promise<void> | void;
}

/** Takes what the user submits to the session, a command or the shell, one job at a time. */
export class Repl implements Controls, CommandHost {
  session!: Session;
  history!: InputHistory;
  tally = new Tally();
  readonly #queue: Job[] = [];
  /** Handed to the running turn, which has not reached its next step. */
  readonly #steering: { shown: string; text: string }[] = [];
  /** What the model should know with the next prompt. */
  readonly #notes: Attachment[] = [];
  #running?: AbortController;
  #idle = Promise.resolve();
  #left = (_exitCode: number) => {};
  readonly #quotaCheck = new AbortController();

  constructor(
    readonly view: View,
    private readonly flags: RunFlags,
    readonly context: Context,
  ) {}

  get waiting(): string[] {
    return [...this.#steering, ...this.#queue].flatMap(({ shown }) => shown ?? []);
  }

  get persists(): boolean {
    return this.flags.persist ?? true;
  }

  async open(interactive: boolean): Promise<void> {
    this.session = await this.#startSession(this.flags, interactive);
    this.history = new InputHistory(homeFile(this.session.config.home, "input-history.jsonl"), this.persists);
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
    const lines = typedAhead(text, Object.keys(commandsOf(this.session)));
    for (const line of lines ?? []) this.submit({ typed: line, text: line }, { waits: true });
    return lines !== undefined;
  }

  submit(submission: Submission, { waits = false } = {}): void {
    const { typed, text } = submission;
    const holdsKey = KEY_COMMAND.test(typed);
    const shown = holdsKey ? "/key" : this.session.redact(typed);
    if (!holdsKey && this.session.redact(text) === text) this.history.add(text);

    const commands = commandsOf(this.session);
    const intent = intentOf(submission, Object.keys(commands));
    if (intent.kind === "shell") this.#enqueue({ shown, run: () => this.#shell(intent.command) });
    else if (intent.kind === "unknown")
      this.#now({ shown, run: () => this.view.say(describeUnknown(intent.name, commands), "warning") });
    else if (intent.kind === "command") {
      const command = commands[intent.name];
      const job: Job = { shown, run: (signal) => command?.run(this, intent.argument, signal) };
      if (!waits && command?.isInstant?.(intent.argument)) this.#now(job);
      else this.#enqueue(job);
    } else if (!waits && this.session.steer(text))
      this.#steering.push({ shown, text: this.session.redact(text) });
    else this.#enqueue({ shown, run: (signal) => this.turn(text, signal) });
  }

  openShell(): void {
    if (this.#running) this.view.say("The shell opens between turns. Esc stops this one.", "quiet");
    else this.#enqueue({ run: () => this.#shell() });
  }

  async turn(prompt: string, signal: AbortSignal): Promise<void> {
    await this.session.run(prompt, { signal, attachments: [...this.#notes] });
  }

  note(note: Attachment): void {
    this.#notes.push(note);
  }

  async switchTo(resume?: string): Promise<void> {
    const old = this.session;
    // If the other one cannot be opened, this one stays.
    this.session = await this.#startSession({ ...this.flags, ...routeFlags(old), resume }, false);
    this.session.mode = old.mode;
    await old.close();
    this.#introduce();
  }

  routeChanged(): void {
    this.tally.turnsLeft = undefined;
    this.tally.model = undefined;
    if (this.session.route.provider !== "hosted") return;
    const { session, tally } = this;
    void import("../../providers/account.ts")
      .then(({ readQuota }) => readQuota(session.config, this.#quotaCheck.signal))
      .then((quota) => {
        if (this.session.route.provider === "hosted") tally.turnsLeft ??= quota?.remaining;
        this.view.refresh();
      })
      // The first turn reports whatever is wrong with the proxy.
      .catch(() => {});
  }

  async #startSession(flags: RunFlags, interactive: boolean): Promise<Session> {
    const onEvent = (event: AgentEvent) => this.#onEvent(event);
    const { approve } = this.view;
    return (await startSession(flags, this.context, { interactive, onEvent, approve })).session;
  }

  #introduce(): void {
    this.#notes.length = 0;
    this.tally = new Tally(this.session.past);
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

  async #shell(command?: string): Promise<void> {
    const { view, session } = this;
    const failure = await view.lend(() => {
      // Said only now, since an Enter that is pressed before the terminal is handed over ends no line.
      if (!command) view.say("This is your own shell. Type exit to come back.", "quiet");
      return runUserShell(session.config, command);
    });
    if (command && failure) view.say(failure, "error");
  }

  #now(job: Job): void {
    if (this.#running) void this.#attempt(job, this.#running.signal);
    else this.#enqueue(job);
  }

  #enqueue(job: Job): void {
    this.#queue.push(job);
    if (!this.#running) this.#idle = this.#work();
  }

  async #work(): Promise<void> {
    for (let job = this.#queue.shift(); job; job = this.#queue.shift()) {
      this.#running = new AbortController();
      this.view.setBusy(true);
      await this.#attempt(job, this.#running.signal);
    }
    this.#running = undefined;
    this.view.setBusy(false);
  }

  async #attempt({ shown, run }: Job, signal: AbortSignal): Promise<void> {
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

/** Each one is named, so that those that `/model` or `/key` dropped stay dropped. */
function routeFlags({ config }: Session): RunFlags {
  const { provider, model, preset, local, baseUrl, apiKey } = config.flags;
  return { provider, model, preset, local, baseUrl, apiKey };
}
