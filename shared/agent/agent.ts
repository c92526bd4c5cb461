import { messageOf } from "../errors.ts";
import { ChangedFiles } from "../files/changes.ts";
import { picturePath, pictureTool } from "../files/picture.ts";
import { guidanceFor } from "../intent/guidance.ts";
import { type Intent, intentOf, requestOf } from "../intent/intent.ts";
import type { Budget } from "../models/budget.ts";
import { type Model, ModelError, type ModelRequest, type Picture, withAdvice } from "../models/model.ts";
import { ModelChain } from "../models/model-chain.ts";
import { type Attachment, isShown, type Outcome, type RecordedEvent, type TurnResult } from "./events.ts";
import { type AnswerFormat, inFormat } from "./format.ts";
import { runLoop } from "./loop.ts";
import type { AgentModels, AgentOptions, TurnOptions } from "./options.ts";
import { ownCall, runCall } from "./pipeline.ts";
import { checklistTool, isUnfinished, type Plan, planIn } from "./plan.ts";
import { ContextCompiler } from "./prompt/compiler.ts";
import { Conversation } from "./prompt/conversation.ts";
import { presentImages } from "./prompt/images.ts";
import { type Scope, sayAsModel, TurnCounts } from "./scope.ts";
import type { Coach } from "./small/coach.ts";
import { admit, Steering } from "./steering.ts";
import { chainFor, withDelegation } from "./sub-agent.ts";
import { offeredTo, type Profile } from "./tool.ts";

/** Of the room for a prompt. */
const MENTIONS_SHARE = 0.6;

/** What the next request would start from. */
export interface Window extends Pick<ModelRequest, "system" | "tools" | "messages"> {
  budget: Budget;
}

/** One conversation with a model. It knows no terminal, provider or storage. */
export class Agent {
  readonly #conversation: Conversation;
  readonly #compiler = new ContextCompiler();
  #chain: ModelChain;
  #models: AgentModels;
  #steering?: Steering;

  constructor(
    models: AgentModels,
    private readonly options: AgentOptions,
  ) {
    this.#conversation = new Conversation(options.past);
    this.#chain = new ModelChain(models.models, options);
    this.#models = models;
  }

  get model(): Model {
    return this.#chain.current;
  }

  get window(): Window {
    const { budget } = this.#chain;
    const { frame, texts } = this.#conversation;
    const { system, tools } = frame
      ? { system: texts.get(frame.system) ?? "", tools: JSON.parse(texts.get(frame.tools) ?? "[]") }
      : this.options.frameFor(budget.total);
    return {
      system,
      tools: offeredTo(this.model.info, tools),
      messages: this.#conversation.messages(),
      budget,
    };
  }

  use(models: AgentModels): void {
    this.#chain = this.#chain.with(models.models);
    this.#models = models;
  }

  /** Adds text to the running turn at its next step. False when no turn has a next step to take it. */
  steer(text: string): boolean {
    this.#steering?.add(text);
    return this.#steering !== undefined;
  }

  get plan(): Plan | undefined {
    return this.#conversation.plan;
  }

  /** The plan in the last answer, if there is one. */
  get proposedPlan(): Plan | undefined {
    const end = this.#conversation.turn?.end;
    return end?.stop_reason === "done" ? planIn(end.result) : undefined;
  }

  pin(plan: Plan): void {
    this.#scope({ signal: AbortSignal.abort(), turnId: "" }).record({ type: "plan", ...plan });
  }

  async compact(options: TurnOptions): Promise<void> {
    if (this.#conversation.steps().length) await this.#compiler.summariseAll(this.#scope(options));
  }

  /** Runs one turn. A failure or an interruption is a result too, not a rejection. */
  async run(prompt: string, options: TurnOptions): Promise<TurnResult> {
    const changed = new ChangedFiles();
    const scope = this.#scope(options, changed);
    const before = this.#conversation.turn;
    const outcome = await this.#answer(prompt, options, scope).catch((error) => outcomeOf(error, scope));
    this.#steering?.reportUndelivered();
    this.#steering = undefined;

    const { turn } = this.#conversation;
    const wasRecorded = turn !== undefined && turn !== before;
    const { provider, id } = this.model.info;
    const result: TurnResult = {
      ...outcome,
      is_error: outcome.stop_reason !== "done" && outcome.stop_reason !== "needs_input",
      ...scope.counts.totals(),
      changed_files: changed.paths,
      substrate: wasRecorded ? turn.prompt.substrate : "agent",
      provider,
      model: scope.counts.answeredBy ?? id,
    };
    if (wasRecorded) scope.record({ type: "turn_end", ...result });
    else this.options.onEvent({ type: "turn_end", ...result });
    return result;
  }

  #scope({ signal, turnId }: TurnOptions, changed?: ChangedFiles): Scope {
    const { guard, store, onEvent, sha256 } = this.options;
    const conversation = this.#conversation;
    const record = (event: RecordedEvent) => {
      store(event);
      conversation.apply(event);
      changed?.apply(event);
      if (isShown(event)) onEvent(event);
    };
    const counts = new TurnCounts();
    const scope = {
      signal,
      turnId,
      guard,
      conversation,
      record,
      counts,
      sha256,
      chain: this.#chain,
      show: onEvent,
    };
    return withDelegation(scope, this.options);
  }

  async #answer(typed: string, options: TurnOptions, scope: Scope): Promise<Outcome> {
    const { attachments: given = [], images = [], format } = options;
    const admitted = await admit(typed, scope);
    if ("stop_reason" in admitted) return admitted;
    const findRoom = () =>
      scope.chain.identify(scope).then(() => scope.chain.budget.promptRoom * MENTIONS_SHARE);
    const expanded = (await this.options.expand?.(typed, findRoom)) ?? { text: typed, attachments: [] };
    const redacted = (inputs: Attachment[]) =>
      inputs.map(({ name, text }) => ({ name, text: scope.guard.redact(text) }));
    const text = scope.guard.redact(expanded.text);
    const { seen, described } = await presentImages(images, text, scope, this.#models.vision);
    const attached = redacted([...given, ...expanded.attachments, ...described]);
    const attachments = [...attached, ...redacted(admitted)];

    const conversation = this.#conversation;
    const request = requestOf(text, conversation.lastTurn);
    const intent: Intent =
      expanded.agent || format || images.length > 0
        ? { kind: "agent" }
        : intentOf(text, {
            mustAct: this.options.forceBuild || conversation.hasAgentWork || expanded.text !== typed,
            hasAttachments: attached.length > 0,
            last: conversation.lastTurn,
          });
    const note = noteOnUnfinished(conversation);
    if (note) scope.record({ type: "note", text: note });
    scope.record({
      type: "prompt",
      text,
      substrate: intent.kind,
      ...(attachments.length && { attachments }),
      ...(seen.length && { images: seen }),
    });

    switch (intent.kind) {
      case "ask":
        return { stop_reason: "needs_input", result: intent.question };
      case "image":
        return draw(request, scope, this.options);
      case "chat":
        await scope.chain.identify(scope);
        await this.#compiler.beginTurn({ frameFor: this.options.chatFrame }, scope);
        return runLoop(scope, this.#compiler, this.options);
      case "agent":
        return this.#work(scope, intent.page && guidanceFor(intent.page), expanded.agent, format);
    }
  }

  async #work(
    own: Scope,
    guidance: string | undefined,
    profile?: Profile,
    format?: AnswerFormat,
  ): Promise<Outcome> {
    const { frameFor, otherSessions, maxSteps, guidesFor } = this.options;
    const steering = new Steering(own);
    this.#steering = steering;
    const scope = profile
      ? withDelegation({ ...own, chain: await chainFor(profile, own, this.options) }, this.options, [profile])
      : own;
    await scope.chain.identify(scope);
    // A coach asks for answers in shapes of its own.
    const coach = scope.chain.current.info.small && !format ? await this.#coach(scope, profile) : undefined;
    const prepared = await coach?.prepare(guidance);
    if (prepared && "stop_reason" in prepared) return prepared;
    const ticking = isUnfinished(own.conversation.plan) ? [checklistTool(own)] : [];
    await this.#compiler.beginTurn(
      {
        frameFor: (budget) => {
          const frame = frameFor(budget, profile);
          return { ...frame, tools: [...frame.tools, ...ticking] };
        },
        guidance: format?.request ?? guidance,
        ...prepared,
        otherSessions: otherSessions?.(),
        selector: this.#models.selector,
      },
      scope,
    );
    const outcome = await runLoop(scope, this.#compiler, {
      maxSteps,
      guidesFor,
      steering,
      news: this.options.jobNews,
      coach,
      writesAtLength: guidance !== undefined,
    });
    return format ? inFormat(format, outcome, scope, this.#compiler) : outcome;
  }

  async #coach(scope: Scope, profile: Profile | undefined): Promise<Coach> {
    const { frameFor, workspace } = this.options;
    const { Coach } = await import("./small/coach.ts");
    return new Coach(scope, (budget, role) => frameFor(budget, profile, role), workspace);
  }
}

async function draw(
  prompt: string,
  scope: Scope,
  { workspace, makePicture }: AgentOptions,
): Promise<Outcome> {
  let drawing: Promise<Picture> | undefined;
  const tool = pictureTool(workspace, () => {
    drawing = makePicture(prompt, scope);
    return drawing;
  });
  const call = ownCall("picture", tool, { prompt, path: await picturePath(workspace, prompt) });
  const { text, is_error } = await runCall(call, { scope, room: Infinity, requestCompaction() {} });
  // The service's own error tells a rate limit from a failure.
  await drawing;
  if (is_error) throw new Error(text);
  sayAsModel(scope, text);
  return { stop_reason: "done", result: text };
}

/** Without a word between them, a request that was not carried out would read as part of the next. */
function noteOnUnfinished({ turn }: Conversation): string | undefined {
  const ending = turn?.end?.stop_reason;
  if (!turn || ending === "done" || ending === "needs_input") return undefined;
  const how = ending === "interrupted" ? "The user stopped that request" : "That request failed";
  const hasBegun = turn.summary || turn.steps.some(({ reply }) => reply.text || reply.toolCalls.length);
  return `[${how} before it was ${hasBegun ? "finished" : "carried out"}. Go on with it only if asked to.]`;
}

function outcomeOf(error: unknown, { signal, guard }: Scope): Outcome {
  if (signal.aborted) return { stop_reason: "interrupted", result: "Interrupted." };
  if (!(error instanceof ModelError)) return { stop_reason: "error", result: guard.redact(messageOf(error)) };
  const limited = error.kind === "rate_limit" || error.kind === "turn_limit";
  return { stop_reason: limited ? "rate_limited" : "error", result: guard.redact(withAdvice(error)) };
}
