import { randomUUID } from "node:crypto";
import type * as acp from "@agentclientprotocol/sdk";
import { type AgentEvent, type Attachment, isShown, type StopReason } from "../../../shared/agent/events.ts";
import { UsageError } from "../../../shared/errors.ts";
import { EFFORTS } from "../../../shared/models/model.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { PERMISSION_MODES } from "../../config/settings.ts";
import type { TrustRequest } from "../../config/trust.ts";
import { offeredModels } from "../../providers/account.ts";
import { openSession } from "../../session/open.ts";
import type { Frontend, RunResult, Session, SessionRequest, TurnOptions } from "../../session/session.ts";
import { parseLine } from "../repl/line.ts";
import { carryOutPlan } from "../repl/plans.ts";
import type { CommandHost } from "../repl/slash/command.ts";
import { MODES } from "../repl/slash/conversation.ts";
import { commandsOf, describeUnknown, PORTABLE } from "../repl/slash/table.ts";
import { Tally } from "../repl/view.ts";
import type { Terminal } from "../terminal.ts";
import { editorFiles, readPrompt } from "./content.ts";
import { type Editor, EditorView } from "./view.ts";

/** A session opens without the list of models, rather than wait longer than this for it. */
const MODEL_LIST_MS = 2_000;

const LEVELS = ["default", ...EFFORTS];

/** The other reasons are errors, which an editor shows as such. */
const STOP_REASONS: Partial<Record<StopReason, acp.StopReason>> = {
  done: "end_turn",
  needs_input: "end_turn",
  max_steps: "max_turn_requests",
  hook_blocked: "refusal",
  secret_blocked: "refusal",
  interrupted: "cancelled",
};

/** One conversation in an editor. It runs prompts and changes of model one after another. */
export class EditorSession implements CommandHost {
  session!: Session;
  tally = new Tally();
  readonly view: EditorView;
  #needsTrust = false;
  #models?: Promise<string[]>;
  #queue: Promise<unknown> = Promise.resolve();
  #cancelled = new AbortController();
  /** What came with the prompt in hand, and how its turn ended. */
  #given: Omit<TurnOptions, "signal"> = {};
  #result?: RunResult;
  readonly #notes: Attachment[] = [];

  private constructor(
    private readonly request: SessionRequest,
    private readonly editor: Editor,
    private readonly onTurnDone: Terminal["onTurnDone"],
  ) {
    this.view = new EditorView(editor, request.cwd, this);
  }

  static async open(
    request: SessionRequest,
    editor: Editor,
    onTurnDone: Terminal["onTurnDone"],
  ): Promise<EditorSession> {
    const opened = new EditorSession({ ...request, id: randomUUID() }, editor, onTurnDone);
    // An editor takes questions only in a session that it knows, so this one waits for the first prompt.
    await opened.#open(opened.request, async () => {
      opened.#needsTrust = true;
      return false;
    });
    opened.tally = new Tally(opened.session.past.filter(isShown));
    return opened;
  }

  get id(): string {
    return this.session.id;
  }

  /** Aborts when the editor cancels what is running now. */
  get signal(): AbortSignal {
    return this.#cancelled.signal;
  }

  replay(): void {
    this.view.replay(this.session.past.filter(isShown));
  }

  async introduce(): Promise<acp.LoadSessionResponse> {
    const configOptions = await this.#options();
    // After the response, or the editor would not know whose commands they are.
    setTimeout(() => this.#offerCommands());
    const availableModes = PERMISSION_MODES.map((id) => ({ id, name: id, description: MODES[id] }));
    return { modes: { currentModeId: this.session.mode, availableModes }, configOptions };
  }

  prompt(blocks: acp.ContentBlock[], withdrawn: AbortSignal): Promise<acp.StopReason> {
    const signal = AbortSignal.any([this.signal, withdrawn]);
    return this.#inTurn(async () => {
      const chosen = () =>
        [this.session.mode, this.session.route.model, this.session.config.settings.effort].join();
      const before = chosen();
      try {
        signal.throwIfAborted();
        if (this.#needsTrust) await this.#settleTrust();
        this.view.beginTurn();
        return await this.#answer(blocks, signal);
      } catch (error) {
        if (signal.aborted) return "cancelled";
        throw error;
      } finally {
        if (chosen() !== before) await this.#showOptions();
      }
    });
  }

  /** A mode holds from the next tool call, and anything else from the next turn. */
  async choose(option: string, value: string): Promise<acp.SessionConfigOption[]> {
    if (option === "mode") {
      const mode = PERMISSION_MODES.find((name) => name === value);
      if (!mode) throw new UsageError(`The modes are ${PERMISSION_MODES.join(", ")}.`);
      this.session.mode = mode;
    } else if (option === "model") await this.#inTurn(() => this.session.reroute({ model: value }));
    else if (option === "effort") {
      if (!LEVELS.includes(value)) throw new UsageError(`The levels are ${LEVELS.join(", ")}.`);
      await this.#inTurn(() => this.session.reroute({ effort: EFFORTS.find((level) => level === value) }));
    } else throw new UsageError(`There is no option ${oneLine(option)}.`);
    return this.#showOptions();
  }

  cancel(): void {
    this.#cancelled.abort();
    this.#cancelled = new AbortController();
  }

  close(): Promise<void> {
    this.cancel();
    return this.#inTurn(() => this.session.close());
  }

  async turn(prompt: string, signal: AbortSignal, more: Attachment[] = []): Promise<void> {
    const attachments = [...this.#notes, ...(this.#given.attachments ?? []), ...more];
    this.#result = await this.session.run(prompt, { ...this.#given, attachments, signal });
    if (this.#result.stop_reason === "done") this.onTurnDone(this.#result);
  }

  note(note: Attachment): void {
    this.#notes.push(note);
  }

  routeChanged(): void {
    this.#models = undefined;
  }

  async #answer(blocks: acp.ContentBlock[], signal: AbortSignal): Promise<acp.StopReason> {
    const { text, ...given } = readPrompt(blocks, this.session, (warning) => this.view.warn(warning));
    this.#given = given;
    const commands = commandsOf(this.session, PORTABLE);
    const line = parseLine({ typed: text, text }, Object.keys(commands));
    if (line.kind === "command") await commands[line.name]?.run(this, line.argument, signal);
    else if (line.kind === "unknown") this.view.say(describeUnknown(line.name, commands));
    else {
      await this.turn(text, signal);
      this.#given = {};
      const mode = this.session.proposedPlan && (await this.view.askAboutPlan());
      if (mode) await carryOutPlan(this, mode, signal);
    }

    const result = this.#result;
    this.#result = undefined;
    signal.throwIfAborted();
    if (!result) return "end_turn";
    const reason = STOP_REASONS[result.stop_reason];
    if (!reason) throw new Error(result.result);
    if (result.is_error) this.view.say(result.result);
    return reason;
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #open(request: SessionRequest, askTrust: Frontend["askTrust"]): Promise<void> {
    const onEvent = (event: AgentEvent) => {
      if (event.type === "prompt") this.#notes.length = 0;
      this.tally.onEvent(event);
      this.view.onEvent(event);
    };
    this.session = await openSession(request, {
      onEvent,
      askTrust,
      ask: (question) => this.view.answer(question),
      approve: (approval, signal) => this.view.approve(approval, signal),
      files: (disk) => editorFiles(disk, this.editor, this.request.cwd, this),
    });
  }

  /** Trust changes what a session is made of, so it is opened again, under the same id. */
  async #settleTrust(): Promise<void> {
    const { mode, config } = this.session;
    await this.session.close();
    this.view.forgetWarnings();
    await this.#open({ ...this.request, flags: config.flags }, (request) => this.#askTrust(request));
    if (mode !== config.settings.permissions.mode) this.session.mode = mode;
    this.#needsTrust = false;
    this.#offerCommands();
  }

  async #askTrust({ folder, wants, changed }: TrustRequest): Promise<boolean> {
    const lead = changed ? "It has changed since you trusted it, and wants to:" : "It wants to:";
    const answer = await this.view.confirm(`Trust ${folder}?`, [lead, ...wants].join("\n- "));
    this.signal.throwIfAborted();
    return answer === true;
  }

  #offerCommands(): void {
    const availableCommands = Object.entries(commandsOf(this.session, PORTABLE)).map(
      ([name, { description, takes }]) => ({ name, description, input: takes ? { hint: takes } : undefined }),
    );
    this.view.send({ sessionUpdate: "available_commands_update", availableCommands });
  }

  /** Older editors know only of modes, and newer ones read the options. */
  async #showOptions(): Promise<acp.SessionConfigOption[]> {
    const configOptions = await this.#options();
    this.view.send({ sessionUpdate: "current_mode_update", currentModeId: this.session.mode });
    this.view.send({ sessionUpdate: "config_option_update", configOptions });
    return configOptions;
  }

  async #options(): Promise<acp.SessionConfigOption[]> {
    // The first turn reports whatever is wrong with the route.
    this.#models ??= offeredModels(this.session.config, AbortSignal.timeout(MODEL_LIST_MS)).catch(() => []);
    const models = await this.#models;
    const { mode, route, config } = this.session;
    const select = (id: string, category: string, currentValue: string, values: readonly string[]) => ({
      type: "select" as const,
      id,
      name: id.charAt(0).toUpperCase() + id.slice(1),
      category,
      currentValue,
      options: values.map((value) => ({ value, name: value })),
    });
    return [
      select("mode", "mode", mode, PERMISSION_MODES),
      select("model", "model", route.model, [...new Set([route.model, ...models])]),
      select("effort", "thought_level", config.settings.effort ?? "default", LEVELS),
    ];
  }
}
