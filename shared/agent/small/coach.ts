import type { Workspace } from "../../files/workspace.ts";
import { stringAt, tryParseJson } from "../../json.ts";
import type { CheckedCall } from "../dialects/repair.ts";
import type { Outcome, ToolResultEvent } from "../events.ts";
import { ownCall, runCall } from "../pipeline.ts";
import type { Frame, TurnContext } from "../prompt/compiler.ts";
import type { Conversation } from "../prompt/conversation.ts";
import { SMALL_ROLE } from "../prompt/wording.ts";
import { type Scope, sayAsModel } from "../scope.ts";
import { offeredTo, type Tool } from "../tool.ts";
import { type Approach, chooseApproach, GUIDANCE } from "./approach.ts";
import { codeBlocksIn } from "./code-edits.ts";
import { Drafts } from "./drafts.ts";
import { type CallTool, describeRun, Groundwork, type Run } from "./groundwork.ts";
import { isCode, isTest, mentionsIn, type Request, readRequest } from "./request.ts";

const MOST_ATTEMPTS = 3;
const MOST_EXPLANATION_CHARS = 600;
const ROOM_FOR_CODE_CHARS = 1_500;
const FINDINGS_SHARE = 0.45;
const MOST_FINDINGS_TOKENS = 3_000;
/** A command's output is thinned before the model sees any, so it may be long. */
const RESULT_TOKENS = 8_000;

/** Tools that are offered only to a prompt that calls for them. */
const OCCASIONAL: Record<string, RegExp> = {
  fetch_url: /https?:|www\.|\b(?:web|online|internet|url|fetch)\b/i,
  web_search: /\b(?:web|online|internet|google|look up)\b/i,
  describe_image: /\.(?:png|jpe?g|gif|webp)\b|\b(?:image|picture|screenshot|photo)/i,
};

const READS = /\b(?:read|summari[sz]e|open|review|explain|describe|show|what(?: does| is in|'s in))\b/i;
const CLAIMS_CHANGE =
  /\b(?:I(?:'ve| have)?|has been|have been|(?:is|are|was) now) (?:\w+ly )?(?:fixed|changed|updated|added|edited|created|written|wrote|modified|replaced|removed|renamed|deleted)\b/i;

const TRY_AGAIN =
  "What else is wrong? Say it in one sentence, then give the corrected function in one code block.";
/** Asked the same way, a small model gives the same wrong code. So each new start asks in another way. */
const NEW_STARTS = [
  "Exactly one line is wrong. Give the corrected function in one code block, and nothing else.",
  "Write this function again from scratch, so that it does what it is meant to. Do not copy the old code. Give one code block.",
];
/** What differs between two runs that fail in the same way. */
const INCIDENTAL = /0x[\da-f]+|[\da-f]{12}|:\d+|line \d+|[\d.]+ ?m?s\b/g;

/**
 * Does for a small model all that needs no judgement. It reads and runs what the request names, puts the code that the
 * model writes into its file, runs the check again, and accepts no answer that the turn does not bear out.
 */
export class Coach {
  /** The calls that it has made, and that succeeded. */
  readonly calls: CheckedCall[] = [];
  readonly #request: Request;
  readonly #tools: readonly Tool[];
  readonly #groundwork: Groundwork;
  readonly #drafts: Drafts;
  #approach: Approach = { kind: "tools" };
  #firstRun?: Run;
  #attempts = 0;
  #callsMade = 0;
  #complaint?: string;

  constructor(
    private readonly scope: Scope,
    private readonly frameFor: (budget: number, role?: string) => Frame,
    workspace: Workspace,
  ) {
    this.#tools = offeredTo(scope.chain.current.info, frameFor(scope.chain.budget.total).tools);
    const request = requestIn(scope.conversation);
    this.#request = this.#tool("edit_file") ? request : { ...request, wantsChange: false, needsTools: false };
    const room = Math.min(scope.chain.budget.promptRoom * FINDINGS_SHARE, MOST_FINDINGS_TOKENS);
    this.#groundwork = new Groundwork(this.#call, workspace, room);
    this.#drafts = new Drafts(this.#call, async (path) =>
      scope.guard.redact((await this.#groundwork.peek(path)) ?? ""),
    );
  }

  /** What goes with the prompt, or how the turn ends when there is nothing to ask the model about. */
  async prepare(pageGuidance?: string): Promise<Outcome | TurnContext> {
    const { turn, window } = this.scope.conversation;
    const { text: prompt = "", attachments: attached = [] } = turn?.prompt ?? {};
    const { wantsChange, needsTools, looksFurther } = this.#request;
    await this.#groundwork.prepare(this.#request, { isFollowUp: window.length > 1, attached });
    const { shown, missing, refusal, run, findings } = this.#groundwork;
    this.#firstRun = run;

    // With nothing to go on, the model would make the file up.
    const lacking = refusal ?? [...missing].map((path) => `${path} does not exist.`).join(" ");
    const hasNothing = shown.size === 0 && !run && attached.length === 0 && READS.test(prompt);
    if (lacking && hasNothing && !wantsChange && !needsTools && !looksFurther)
      return { stop_reason: "error", result: lacking };

    if (!pageGuidance) this.#approach = chooseApproach(this.#request, this.#groundwork);
    const { kind } = this.#approach;
    return {
      findings: [findings, kind === "create" ? "" : lacking].filter(Boolean).join("\n\n"),
      guidance: kind === "tools" ? pageGuidance : kind === "answer" ? lengthAskedIn(prompt) : GUIDANCE[kind],
      frameFor: (budget) => {
        if (kind !== "tools") return { ...this.frameFor(budget, SMALL_ROLE.withoutTools), tools: [] };
        const frame = this.frameFor(budget, SMALL_ROLE.withTools);
        return { ...frame, tools: frame.tools.filter(({ name }) => OCCASIONAL[name]?.test(prompt) ?? true) };
      },
    };
  }

  /** Each reply is then one attempt, however it ends. */
  get wantsFunction(): boolean {
    return this.#approach.kind === "fix" || this.#approach.kind === "change";
  }

  /** Where a reply that is being written should end: after its first new code, or once it has lost its way. */
  readonly endOfReply = (text: string): number | undefined => {
    if (!this.wantsFunction) return undefined;
    const [words = "", ...fenced] = text.split("```");
    const longest = MOST_EXPLANATION_CHARS + Math.max(ROOM_FOR_CODE_CHARS, this.#groundwork.findings.length);
    if (words.length > MOST_EXPLANATION_CHARS || text.length > longest) return text.length;
    const blocks = codeBlocksIn(text);
    const end = text.lastIndexOf("```") + 3;
    if (blocks.length === 0 || fenced.length % 2 === 1 || !text.slice(end).trim()) return undefined;
    const { findings } = this.#groundwork;
    const isNew = blocks[0]?.split("\n").some((line) => !findings.includes(line.trim()));
    return isNew || blocks.length > 1 ? end : undefined;
  };

  /** After the model's own calls: an edit is checked at once. */
  async afterCalls(results: readonly ToolResultEvent[]): Promise<Outcome | undefined> {
    const isFixing = this.#groundwork.run?.passed === false;
    return isFixing && results.some(({ change }) => change) ? this.#check("") : undefined;
  }

  /** How the turn ends, if this answer can end it. Otherwise the model has been told what is wanted. */
  async review(answer: string): Promise<Outcome | undefined> {
    const { conversation, counts } = this.scope;
    const { run } = this.#groundwork;
    const wantsChange = this.#request.wantsChange && this.#approach.kind !== "answer";
    const blocks = wantsChange ? codeBlocksIn(answer) : [];
    const edit = blocks.length > 0 ? await this.#apply(blocks) : undefined;
    if (edit?.change) return this.#check(explanationIn(answer));
    if (edit) {
      this.scope.record({ type: "note", text: edit.text });
      return { stop_reason: "error", result: `The change was not made. ${edit.text}` };
    }
    if (wantsChange && run?.passed === false) return this.#tryAgain(run);

    const done = (conversation.turn?.steps ?? []).flatMap(({ results }) =>
      results.filter(({ isError }) => !isError),
    );
    // A command may have changed anything.
    const hasActed =
      conversation.turn?.changedFiles.size || done.some(({ name }) => !this.#tool(name)?.onlyReads);
    const isOrdered = wantsChange || this.#request.needsTools;
    // An answer may report a refusal, and one to a question may speak of an earlier turn's change.
    const owesChange = CLAIMS_CHANGE.test(answer)
      ? isOrdered || conversation.changedFiles.size === 0
      : isOrdered && counts.denied === 0;
    if (owesChange && !hasActed) {
      const { kind } = this.#approach;
      const how =
        kind === "tools" ? "Call a tool to change it." : kind === "answer" ? "Answer again." : GUIDANCE[kind];
      return this.#retry("changed nothing", `No file has been changed. ${how}`);
    }
    if (done.length === 0 && (await this.#showUnread(answer))) return undefined;
    return { stop_reason: "done", result: answer };
  }

  /** Why the model should be given up on, if it should. The next model starts afresh. */
  takeComplaint(): string | undefined {
    const complaint = this.#complaint;
    if (complaint) [this.#complaint, this.#attempts] = [undefined, 0];
    return complaint;
  }

  /** Runs a tool as the model might have, with no step of the model's. */
  readonly #call: CallTool = async (name, input) => {
    const tool = this.#tool(name);
    const id = `own_${this.scope.turnId.slice(0, 8)}_${++this.#callsMade}`;
    const step = { scope: this.scope, room: RESULT_TOKENS, requestCompaction() {} };
    const call = tool && ownCall(id, tool, input);
    const result = call && (await runCall(call, step));
    if (call && !result?.is_error) this.calls.push(call);
    return result;
  };

  #tool(name: string): Tool | undefined {
    return this.#tools.find((tool) => tool.name === name);
  }

  #retry(complaint: string, correction: string, afresh?: true): undefined {
    this.scope.record({ type: "note", text: correction, afresh });
    if (++this.#attempts >= MOST_ATTEMPTS) this.#complaint = complaint;
  }

  /** Undefined when the code changes nothing. */
  async #apply(blocks: readonly string[]): Promise<ToolResultEvent | undefined> {
    const approach = this.#approach;
    if (approach.kind === "create")
      return this.#call("write_file", { path: approach.file, content: blocks[0] ?? "" });
    // An edit quotes its file, so one that a rule kept from the model must not count.
    const readByModel = (this.scope.conversation.turn?.steps ?? [])
      .flatMap(({ reply, results }) => reply.toolCalls.filter((_, at) => !results[at]?.isError))
      .flatMap((call) => stringAt(tryParseJson(call.arguments), "path") ?? []);
    const known = [...new Set([...this.#groundwork.shown.keys(), ...readByModel])];
    const files =
      "files" in approach ? approach.files : known.filter((path) => isCode(path) && !isTest(path));
    // A definition goes where its namesake is. A new one is a fix only if a check can bear that out.
    const replaced = approach.kind === "change" ? undefined : await this.#drafts.apply(blocks, files, false);
    const mayAdd = files.length === 1 && (approach.kind !== "fix" || this.#groundwork.run);
    return replaced ?? (mayAdd ? this.#drafts.apply(blocks, files, true) : undefined);
  }

  /** Goes on from a change that moved the failure. Any other is taken back, and the model starts afresh. */
  async #tryAgain(before: Run, after = before): Promise<undefined> {
    const newStart = NEW_STARTS[this.#attempts];
    const hasMoved = after.output.replace(INCIDENTAL, "") !== before.output.replace(INCIDENTAL, "");
    const goesOn = this.#approach.kind !== "fix" || (hasMoved && this.#attempts === 0);
    const isUndone = !goesOn && (await this.#drafts.takeBack());
    const stands = !isUndone && this.scope.conversation.turn?.changedFiles.size;
    const complaint = `could not make \`${after.command}\` pass${stands ? ". `polycode undo` takes its attempts back" : ", and nothing is changed"}`;
    if (!isUndone) return this.#retry(complaint, `${describeRun(after)}\n${TRY_AGAIN}`);
    this.#groundwork.run = this.#firstRun;
    return this.#retry(complaint, newStart ?? GUIDANCE.fix, true);
  }

  /** Ends the turn after a change, unless its check still fails. */
  async #check(explanation: string): Promise<Outcome | undefined> {
    const { conversation } = this.scope;
    const before = this.#groundwork.run;
    const run = before && (await this.#groundwork.runCommand(before.command));
    this.#groundwork.run = run;
    if (before && run && !run.passed) return this.#tryAgain(before, run);
    const files = [...(conversation.turn?.changedFiles ?? [])].join(", ");
    const text = `Changed ${files}. ${run ? `\`${run.command}\` passes.` : "Nothing was run to check it."}`;
    sayAsModel(this.scope, text);
    return { stop_reason: "done", result: [explanation, text].filter(Boolean).join("\n\n") };
  }

  /** Reads a file that an answer speaks of with nothing to go on, and asks again. */
  async #showUnread(answer: string): Promise<boolean> {
    const told = this.scope.conversation.messages().filter(({ role }) => role !== "assistant");
    for (const { path } of mentionsIn(answer).slice(0, MOST_ATTEMPTS)) {
      if (told.some(({ text }) => text.includes(path)) || (await this.#groundwork.peek(path)) === undefined)
        continue;
      const shown = await this.#groundwork.show(path);
      this.#retry(
        "answered about files that it had not read",
        `${shown}\n\nYou had not read that. Answer again.`,
      );
      return true;
    }
    return false;
  }
}

/** "Fix it" is about whatever the turn before found failing, or changed. */
function requestIn({ turn, window }: Conversation): Request {
  const prompt = turn?.prompt.text ?? "";
  const request = readRequest(prompt);
  const before = window.at(-2);
  if (!before || !request.orders || request.command || request.mentions.length > 0) return request;
  const { hasFailure } = readRequest(before.prompt.text);
  const subject = before.changedFiles.size
    ? [...before.changedFiles].join(" ")
    : hasFailure && before.prompt.text;
  return subject ? readRequest(`${prompt}\n${subject}`) : request;
}

/** After a long file, a small model keeps to a length only if it is told again, and last. */
function lengthAskedIn(prompt: string): string | undefined {
  const isAsked = /\bin (?:one|a|a single|1) (?:sentence|line)\b|\bone-(?:sentence|line) summary/i.test(
    prompt,
  );
  return isAsked ? "Reply with exactly one sentence, of at most 30 words." : undefined;
}

/** The words before an answer's code, less those that only introduce it. */
function explanationIn(answer: string): string {
  const [words = ""] = answer.split("```");
  return words
    .trim()
    .replace(/(?<=^|[.\n])[^.\n]*:$/, "")
    .trim();
}
