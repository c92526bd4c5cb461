import fc from "fast-check";
import { expect, test } from "vitest";
import { anthropic } from "../../../cli/providers/anthropic.ts";
import { costOf } from "../../../shared/models/catalogue.ts";
import { classifyFailure, durationMs } from "../../../shared/models/failures.ts";
import { ERROR_STATUS } from "../../../shared/protocol/errors.ts";
import { GROQ_ORG, groqErrors } from "../../support/fake-groq.ts";

const classify = ({ status, error, headers = {} }) =>
  classifyFailure({ status, body: { error }, headers: new Map(Object.entries<string>(headers)) });
const said = (status, message, more = {}) => ({ status, error: { message, ...more } });

test.each([
  ["Groq's 413", groqErrors.tooLarge(), "too_large", { limit: 8000, requested: 34_041 }],
  ["Groq's output limit", groqErrors.outputTooLarge(), "output_too_large", { limit: 1000, requested: 2048 }],
  ["Groq's minute limit", groqErrors.minuteLimit(7), "rate_limit", { scope: "minute", retryAfterMs: 7000 }],
  [
    "Groq's day limit",
    { ...groqErrors.dayLimit(), headers: {} },
    "rate_limit",
    { scope: "day", retryAfterMs: 578_016 },
  ],
  ["Groq's spend cap", groqErrors.spendCap(), "rate_limit", { scope: "day" }],
  ["Groq's full flex tier", said(498, "capacity"), "unavailable", {}],
  ["a missing model", groqErrors.modelNotFound(), "model_gone", {}],
  ["a retired model", groqErrors.decommissioned(), "model_gone", {}],
  [
    "Groq's cap on output",
    said(400, "`max_completion_tokens` must be less than or equal to `8192`"),
    "output_too_large",
    { limit: 8192 },
  ],
  [
    "Anthropic's long prompt",
    said(400, "prompt is too long: 210000 tokens > 200000 maximum"),
    "too_large",
    { limit: 200_000, requested: 210_000 },
  ],
  [
    "Anthropic's cap on output",
    said(400, "max_tokens: 64000 > 8192, which is the maximum allowed number"),
    "output_too_large",
    { limit: 8192 },
  ],
  ["Anthropic's missing model", said(404, "model: claude-2", { type: "not_found_error" }), "model_gone", {}],
  ["Anthropic's overload", said(529, "Overloaded"), "unavailable", {}],
  ["Anthropic's empty account", said(400, "Your credit balance is too low"), "rate_limit", { scope: "day" }],
  [
    "OpenAI's empty account",
    said(429, "Check your plan", { code: "insufficient_quota" }),
    "rate_limit",
    { scope: "day" },
  ],
  [
    "vLLM's long prompt",
    said(400, "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens"),
    "too_large",
    { limit: 4096, requested: 5000 },
  ],
  [
    "llama.cpp's long prompt",
    said(400, "too long", { type: "exceed_context_size_error", n_ctx: 4096, n_prompt_tokens: 5000 }),
    "too_large",
    { limit: 4096, requested: 5000 },
  ],
  [
    "Ollama's long prompt",
    { status: 400, error: "the input length exceeds the context length" },
    "too_large",
    {},
  ],
  ["Ollama's missing model", { status: 404, error: "model 'nope' not found" }, "model_gone", {}],
  ["Ollama's broken call", { status: 500, error: "error parsing tool call: raw='{'" }, "bad_tool_call", {}],
  [
    "a proxy's unknown code",
    said(429, "New", { code: "brand_new", retry_after: 3, scope: "day" }),
    "rate_limit",
    { scope: "day", retryAfterMs: 3000 },
  ],
])("reads %s", (_what, failure, kind, details) => {
  const error = classify(failure);
  expect(error).toMatchObject({ kind, details });
  expect(error.message).not.toContain(GROQ_ORG);
});

test("every proxy code means the same as a status and in mid-stream", () => {
  const kinds = Object.entries(ERROR_STATUS).map(([code, status]) => {
    const { kind } = classify(said(status, "No.", { code }));
    expect([code, classify(said(undefined, "No.", { code })).kind]).toEqual([code, kind]);
    return [code, kind];
  });
  expect(Object.fromEntries(kinds)).toMatchObject({
    turn_limit: "turn_limit",
    service_limit: "turn_limit",
    upstream_busy: "rate_limit",
    install_revoked: "auth",
    output_too_large: "output_too_large",
    body_too_large: "too_large",
    upstream_error: "unavailable",
  });
});

test("any body becomes one short, printable line", () => {
  const bodies = fc.oneof(
    fc.jsonValue(),
    fc.record({ error: fc.record({ message: fc.string({ unit: "binary" }) }) }),
  );
  fc.assert(
    fc.property(bodies, (body) => {
      expect(classifyFailure({ status: 500, body }).message).toMatch(/^\P{Cc}{1,600}$/u);
    }),
    { seed: 1 },
  );
});

test.each([
  ["2m59.56s", 179_560],
  ["480ms", 480],
  ["1h2s", 3_602_000],
  ["soon", undefined],
])("the duration %s is %s ms", (text, ms) => expect(durationMs(text)).toBe(ms));

test("cached tokens have their own prices, and an unpriced model costs nothing", () => {
  const usage = { input: 1_000_000, cached: 500_000, cache_write: 100_000, output: 100_000 };
  expect(costOf(usage, anthropic.catalogue["claude-sonnet-5-6"].price)).toBeCloseTo(0.8 + 0.05 + 0.25 + 1);
  expect(costOf(usage, { input: 1 })).toBeCloseTo(1);
  expect(costOf(usage, undefined)).toBe(0);
});
