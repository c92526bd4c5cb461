import type { Model, ModelError, ModelReply, ModelRequest, Usage } from "./model.ts";
import { promptTokens } from "./tokens.ts";

export interface LearnedLimits {
  request?: number;
  output?: number;
}

/** Keeps what providers have said about their limits, for each key and model, for the next run. */
export interface LimitMemory {
  get(key: string): LearnedLimits | undefined;
  set(key: string, limits: LearnedLimits): void;
}

const REPLY_SHARE = 0.2;
const LARGEST_USUAL_REPLY = 32_000;
const SMALL_BUDGET = 16_000;
/** Kept free for what the estimate misses. */
const MARGIN = 0.97;

/** What one model admits in a request and in a minute, refined by every reply and refusal. */
export class Budget {
  #learned: LearnedLimits;
  /** Real tokens for each estimated one. */
  #scale = 1;
  /** The minute's tokens: `left` at the time `at`, and refilling evenly. */
  #minute?: { limit: number; left: number; at: number; perMs: number };

  constructor(
    private readonly model: Model,
    private readonly memory?: LimitMemory,
  ) {
    this.#learned = memory?.get(this.#key) ?? {};
  }

  get #key(): string {
    return `${this.model.info.limitKey} ${this.model.info.id}`;
  }

  /** The most that a request may hold, prompt and reply allowance together. */
  get total(): number {
    const { requestBudget, contextWindow = requestBudget } = this.model.info;
    return Math.min(this.#learned.request ?? requestBudget, contextWindow);
  }

  get isSmall(): boolean {
    return this.total <= SMALL_BUDGET;
  }

  get #maxOutput(): number {
    return Math.min(this.model.info.maxOutputTokens, this.#learned.output ?? Number.POSITIVE_INFINITY);
  }

  /** Modest, because the allowance counts against a minute's tokens whether or not it is used. */
  get usualReply(): number {
    return Math.floor(Math.min(this.#maxOutput, this.total * REPLY_SHARE, LARGEST_USUAL_REPLY));
  }

  /** The room for a prompt, in estimated tokens. */
  get promptRoom(): number {
    return Math.floor((this.total * MARGIN - this.usualReply) / this.#scale);
  }

  /** An estimate, corrected by what this model has reported. */
  corrected(estimate: number): number {
    return Math.ceil(estimate * this.#scale);
  }

  /** The largest allowance that still fits beside a prompt. */
  longestReply(promptEstimate: number): number {
    const left = Math.floor(this.total * MARGIN) - this.corrected(promptEstimate);
    return Math.max(this.usualReply, Math.min(this.#maxOutput, left));
  }

  /** How long until the minute's tokens would admit this request. */
  msUntilAdmitted(request: ModelRequest, now: number): number {
    if (!this.#minute) return 0;
    const { limit, left, at, perMs } = this.#minute;
    const needed = Math.min(limit, this.corrected(promptTokens(request)) / MARGIN + request.maxOutputTokens);
    return Math.max(0, Math.ceil(at + (needed - left) / perMs - now));
  }

  learnFromReply(request: ModelRequest, { usage, tokenLimit }: ModelReply, sentAt: number): void {
    const hasImages = request.messages.some((message) => message.role === "user" && message.images?.length);
    if (usage?.input && !hasImages) this.#rescale(usage.input / promptTokens(request));
    if (!tokenLimit) return;
    const { perMinute: limit, remaining = limit, resetMs } = tokenLimit;
    const perMs = resetMs && remaining < limit ? (limit - remaining) / resetMs : limit / 60_000;
    const left = usage ? this.#leftAfter(request, usage, { limit, remaining }, sentAt) : remaining;
    this.#minute = { limit, left, at: sentAt, perMs };
    this.#remember({ request: limit });
  }

  /**
   * Headers leave before the reply does, so they credit neither cached tokens nor unused allowance. How much
   * allowance was held is not said, so the credit stops at what our own count leaves.
   */
  #leftAfter(
    { maxOutputTokens }: ModelRequest,
    { input, cached = 0, output }: Usage,
    { limit, remaining }: { limit: number; remaining: number },
    sentAt: number,
  ): number {
    const last = this.#minute;
    const before = last ? Math.min(limit, last.left + (sentAt - last.at) * last.perMs) : limit;
    const counted = before - (input - cached + output);
    return Math.max(remaining, Math.min(counted, remaining + cached + maxOutputTokens - output));
  }

  /** Tightens the budget so that the refused request would not be built again. */
  learnFromRefusal(request: ModelRequest, { kind, details: { limit, requested } }: ModelError): void {
    if (kind === "output_too_large") {
      this.#remember({
        output: Math.floor(Math.min(limit ?? Number.POSITIVE_INFINITY, request.maxOutputTokens) * 0.8),
      });
      return;
    }
    const estimate = promptTokens(request);
    if (limit) this.#remember({ request: limit });
    if (requested) this.#rescale(Math.max(this.#scale, (requested - request.maxOutputTokens) / estimate));
    const size = this.corrected(estimate) + request.maxOutputTokens;
    // The refusal's numbers do not explain it, so this is a guess, and is not kept for next time.
    if (size <= this.total) this.#learned = { ...this.#learned, request: Math.floor(size * 0.75) };
  }

  #rescale(scale: number): void {
    this.#scale = Math.min(Math.max(scale, 0.9), 3);
  }

  #remember(change: LearnedLimits): void {
    const learned = { ...this.#learned, ...change };
    if (learned.request === this.#learned.request && learned.output === this.#learned.output) return;
    this.#learned = learned;
    this.memory?.set(this.#key, learned);
  }
}
