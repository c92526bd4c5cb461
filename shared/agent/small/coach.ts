import type { Workspace } from "../../files/workspace.ts";
import { stringAt, tryParseJson } from "../../json.ts";
import type { CheckedCall } from "../dialects/repair.ts";
import type { Outcome, ToolResultEvent } from "../events.ts";
import { ownCall, runCall } from "../pipeline.ts";
import type { Frame, TurnContext } from "../prompt/compiler.ts";
import { SMALL_ROLE } from "../prompt/wording.ts";
import type { Scope } from "../scope.ts";
import type { Tool } from "../tool.ts";
import { codeBlocksIn, editBetween, mergeCode } from "./code-edits.ts";
import { type CallTool, describeRun, Groundwork } from "./groundwork.ts";
import { isCode, isTest, mentionsIn, type Request, readRequest } from "./request.ts";

const MOST_ATTEMPTS = 3;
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

const ASKS_ABOUT_FILE = String.raw`\b(?:read|summari[sz]e|open|review|explain|describe|show|does|in) (?:the )?(?:file )?[\`'"]?`;
/** "Node.js" is no file. */
const PRODUCT = /^(?:[A-Z]\w+|node|next|nuxt|vue|react|express|three|d3|chart)\.js$/;
const CLAIMS_CHANGE =
  /\b(?:I(?:'ve| have)?|has been|have been|(?:is|are|was) now) (?:\w+ly )?(?:fixed|changed|updated|added|edited|created|written|wrote|modified|replaced|removed|renamed|deleted)\b/i;

const FIX = "Say in one sentence what the bug is. Then give the corrected function in one code block.";
const CHANGE =
  "Give only the new or changed code, as whole functions, in one code block. No tests or examples.";
const TRY_AGAIN =
  "Which other line is wrong? Say so in one sentence, then give the corrected function in one code block.";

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
  /** The files that a block of code can change, likeliest first. */
  #targets: string[] = [];
  #newFile?: string;
  #attempts = 0;
  #callsMade = 0;
  #complaint?: string;

  constructor(
    private readonly scope: Scope,
    private readonly frameFor: (budget: number, role?: string) => Frame,
    workspace: Workspace,
  ) {
    const { turn, window } = scope.conversation;
    this.#tools = frameFor(scope.chain.budget.total).tools;
    const request = readRequest(turn?.prompt.text ?? "");
    // "Fix it" is about whatever the turn before was about.
    const before = window.at(-2);
    const leansOnIt = before && request.wantsChange && !request.command && request.mentions.length === 0;
    this.#request = leansOnIt
      ? {
          ...readRequest(`${turn?.prompt.text}\n${before.prompt.text} ${[...before.changedFiles].join(" ")}`),
          needsTools: request.needsTools,
        }
      : request;
    const room = Math.min(scope.chain.budget.promptRoom * FINDINGS_SHARE, MOST_FINDINGS_TOKENS);
    this.#groundwork = new Groundwork(this.#call, workspace, room);
  }

  /** What goes with the prompt, or how the turn ends when there is nothing to ask the model about. */
  async prepare(pageGuidance?: string): Promise<Outcome | TurnContext> {
    const { turn, window } = this.scope.conversation;
    const prompt = turn?.prompt.text ?? "";
    const { wantsChange, needsTools, hasFailure, mentions } = this.#request;
    const attached = turn?.prompt.attachments ?? [];
    await this.#groundwork.prepare(this.#request, { isFollowUp: window.length > 1, attached });
    const { shown, unread, run, findings } = this.#groundwork;

    const missing = [...unread].filter(([path]) => !PRODUCT.test(path));
    const [, reason] =
      missing.find(([path]) => new RegExp(ASKS_ABOUT_FILE + escaped(path), "i").test(prompt)) ?? [];
    if (reason && !wantsChange && !needsTools && shown.size === 0)
      return { stop_reason: "error", result: reason };

    const fixes = run ? !run.passed : hasFailure;
    const code = [...shown.keys()].filter(isCode);
    const sources = code.filter((path) => !isTest(path));
    this.#targets =
      fixes || !/\b(?:add|write) (?:\w+ ){0,3}tests?\b/i.test(prompt) ? sources : code.filter(isTest);
    this.#newFile = hasFailure ? undefined : missing.find(([path]) => !path.startsWith("/"))?.[0];

    const context = (offered: (name: string) => boolean, guidance = pageGuidance): TurnContext => ({
      findings,
      guidance,
      frameFor: (budget) => {
        const hasTools = this.#tools.some(({ name }) => offered(name));
        const frame = this.frameFor(budget, hasTools ? SMALL_ROLE.withTools : SMALL_ROLE.withoutTools);
        return { ...frame, tools: frame.tools.filter(({ name }) => offered(name)) };
      },
    });
    const isSimple = !needsTools && !pageGuidance && missing.length <= 1;
    if (isSimple && wantsChange && this.#newFile)
      return context(() => false, `Give the whole of ${this.#newFile} in one code block.`);
    this.#newFile = undefined;
    if (
      isSimple &&
      wantsChange &&
      this.#targets.length > 0 &&
      (fixes || code.length === shown.size) &&
      (fixes || mentions.length > 0)
    )
      return context(() => false, fixes ? FIX : CHANGE);

    const hasAll =
      mentions.length > 0 && missing.length === 0 && [...shown.values()].every(({ isWhole }) => isWhole);
    const canAnswer =
      !wantsChange &&
      !needsTools &&
      (run !== undefined || (hasAll && !/\b(?:run|execute|search|grep)\b/i.test(prompt)));
    const wantsMore = Object.values(OCCASIONAL).some((words) => words.test(prompt));
    return context((name) => (wantsMore || !canAnswer) && (OCCASIONAL[name]?.test(prompt) ?? true));
  }

  /** After the model's own calls: an edit is checked at once. */
  async afterCalls(results: readonly ToolResultEvent[]): Promise<Outcome | undefined> {
    const isFixing = this.#groundwork.run?.passed === false;
    return isFixing && results.some(({ change }) => change) ? this.#check("") : undefined;
  }

  /** How the turn ends, if this answer can end it. Otherwise the model has been told what is wanted. */
  async review(answer: string): Promise<Outcome | undefined> {
    const { turn } = this.scope.conversation;
    const { wantsChange, needsTools } = this.#request;
    const blocks = wantsChange ? codeBlocksIn(answer) : [];
    const result = blocks.length > 0 ? await this.#apply(blocks) : undefined;
    if (result?.change)
      return this.#check(
        answer
          .split("```")[0]
          ?.replace(/(?<=^|[.\n])[^.\n]*:\s*$/, "")
          .trim() ?? "",
      );
    if (result) {
      this.#tell(result.text);
      return { stop_reason: "error", result: `The change was not made. ${result.text}` };
    }

    const done = (turn?.steps ?? []).flatMap(({ results }) => results).filter(({ isError }) => !isError);
    // A command may have changed anything, and so may a tool that the registry does not know.
    const mayHaveChanged = turn?.changedFiles.size || done.some(({ name }) => !this.#tool(name)?.onlyReads);
    const { run } = this.#groundwork;
    if (wantsChange && run?.passed === false)
      return blocks.length
        ? this.#retry(
            "gave the same code again",
            `That is the code as it already is, and it fails. ${TRY_AGAIN}`,
          )
        : this.#retry("gave no fix", `Nothing has been fixed yet. ${FIX}`);
    const owesChange = (wantsChange && !run?.passed) || needsTools || CLAIMS_CHANGE.test(answer);
    const wasRefused = this.scope.ledger.denied > 0 && !CLAIMS_CHANGE.test(answer);
    const looksBack = !wantsChange && !needsTools && this.scope.conversation.changedFiles.size > 0;
    if (owesChange && !mayHaveChanged && !wasRefused && !looksBack) {
      const how = this.#targets.length || this.#newFile ? CHANGE : "Call a tool to make the change.";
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

  #tell(text: string): void {
    this.scope.record({ type: "note", text });
  }

  #retry(complaint: string, correction: string): undefined {
    this.#tell(correction);
    if (++this.#attempts >= MOST_ATTEMPTS) this.#complaint = complaint;
  }

  /** Undefined when the code changes nothing. */
  async #apply(blocks: readonly string[]): Promise<ToolResultEvent | undefined> {
    const newFile = this.#newFile;
    if (newFile) {
      [this.#newFile, this.#targets] = [undefined, [newFile]];
      return this.#call("write_file", { path: newFile, content: blocks[0] ?? "" });
    }
    const readByModel = (this.scope.conversation.turn?.steps ?? [])
      .flatMap(({ reply }) => reply.toolCalls)
      .flatMap((call) => stringAt(tryParseJson(call.arguments), "path") ?? [])
      .filter((path) => isCode(path) && !isTest(path));
    const targets = [...new Set([...this.#targets, ...readByModel])];
    const mayAdd =
      !this.#request.hasFailure ||
      /\b(?:add|implement)\b/i.test(this.scope.conversation.turn?.prompt.text ?? "");
    // A definition goes where its namesake is. Only when no file has one is it new.
    const tries = [
      ...(targets.length > 1 || !mayAdd ? targets.map((path) => ({ path, adds: false })) : []),
      ...(mayAdd ? targets.slice(0, 1).map((path) => ({ path, adds: true })) : []),
    ];
    for (const { path, adds } of tries) {
      // Redacted, as the model saw it: an edit that reaches a secret then fails, and does not overwrite it.
      const before = this.scope.guard.redact((await this.#groundwork.peek(path)) ?? "");
      const after = mergeCode(before, blocks, adds);
      if (before && after !== before) return this.#call("edit_file", { path, ...editBetween(before, after) });
    }
    return undefined;
  }

  /** Ends the turn after a change, unless its check still fails. */
  async #check(explanation: string): Promise<Outcome | undefined> {
    const { conversation, chain, show, record } = this.scope;
    const command = this.#groundwork.run?.command;
    const run = command ? await this.#groundwork.runCommand(command) : undefined;
    this.#groundwork.run = run;
    if (run && !run.passed) {
      const complaint = `could not make \`${command}\` pass. \`polycode undo\` takes its attempts back`;
      return this.#retry(complaint, `With that change, ${describeRun(run)}\n${TRY_AGAIN}`);
    }
    const files = [...(conversation.turn?.changedFiles ?? [])].join(", ");
    const text = `Changed ${files}. ${run ? `\`${command}\` passes.` : "Nothing was run to check it."}`;
    show({ type: "text_delta", text });
    record({
      type: "message",
      text,
      tool_calls: [],
      route: chain.current.info.provider,
      model: chain.current.info.id,
    });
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

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
