// Groq's free plan on a simulated clock: admission by prompt plus allowance, a minute's bucket that refills
// evenly, a day's total, and a prefix cache. Cached tokens and unused allowance are credited after the
// reply, so the headers, which leave first, show neither.
import { countTokens, encode } from "gpt-tokenizer";
import { duration, FREE_PLAN, fakeGroq, groqErrors } from "./fake-groq.ts";

const { tokensPerMinute, tokensPerDay } = FREE_PLAN;
const CACHE_BLOCK = 128;
const PER_MS = tokensPerMinute / 60_000;

const render = ({ tools = [], messages }) =>
  [
    JSON.stringify(tools),
    ...messages.map(({ role, content, reasoning = "", tool_calls = [] }) =>
      [
        `<start>${role}<message>${reasoning}${content ?? ""}`,
        ...tool_calls.map((call) => `to=${call.function.name} ${call.function.arguments}`),
      ].join("\n"),
    ),
  ].join("\n");

/** `answer` is the model: it gets the body of each admitted request. */
export async function meteredGroq(clock, answer) {
  const meter = { refused: 0, requests: 0, uncached: 0, cached: 0 };
  const prompts: number[][] = [];
  let [level, levelAt] = [tokensPerMinute, clock.now()];

  function sharedPrefix(prompt) {
    const lengths = prompts.map((old) => {
      const differsAt = old.findIndex((token, at) => token !== prompt[at]);
      return differsAt === -1 ? old.length : differsAt;
    });
    return Math.floor(Math.max(0, ...lengths) / CACHE_BLOCK) * CACHE_BLOCK;
  }

  function refusal(requested) {
    if (requested > tokensPerMinute) return groqErrors.tooLarge(requested);
    if (meter.uncached + requested > tokensPerDay) return groqErrors.dayLimit();
    return requested > level ? groqErrors.minuteLimit((requested - level) / PER_MS / 1000) : undefined;
  }

  function otherwise({ body }) {
    [level, levelAt] = [Math.min(tokensPerMinute, level + (clock.now() - levelAt) * PER_MS), clock.now()];
    const prompt = encode(render(body));
    meter.requests++;
    const requested = prompt.length + body.max_completion_tokens;
    const refused = refusal(requested);
    if (refused) {
      meter.refused++;
      return refused;
    }
    const reply = answer(body);
    const usage = {
      input: prompt.length,
      cached: sharedPrefix(prompt),
      output: countTokens(JSON.stringify(reply)),
    };
    const charged = usage.input - usage.cached + usage.output;
    prompts.push(prompt);
    const whileHeld = level - requested;
    level -= charged;
    meter.uncached += charged;
    meter.cached += usage.cached;
    const headers = {
      "x-ratelimit-limit-tokens": String(tokensPerMinute),
      "x-ratelimit-remaining-tokens": String(Math.floor(whileHeld)),
      "x-ratelimit-reset-tokens": duration((tokensPerMinute - whileHeld) / PER_MS),
    };
    return { ...reply, usage, headers };
  }

  return { meter, ...(await fakeGroq([], { otherwise, tokensPerMinute: Number.MAX_SAFE_INTEGER })) };
}
