import type { ModelError } from "../../shared/models/model.ts";
import { OWN_KEY_ADVICE } from "../../shared/protocol/errors.ts";
import { type Extras, ProxyError } from "../errors.ts";
import { HOUR, inWords, SECOND } from "../time.ts";

/** A shorter key is a stand-in for a server that wants none, and may be an ordinary word. */
const SHORTEST_REAL_KEY = 8;

export function busy(scope: "minute" | "day", retryAfterMs: number, extras?: Extras): ProxyError {
  const state = scope === "day" ? "has used up its allowance for the day" : "is busy";
  const advice = scope === "day" ? ` ${OWN_KEY_ADVICE}` : "";
  return new ProxyError(
    "upstream_busy",
    `The model service behind this proxy ${state}. That is not your fault, and costs you no turn. Try again in ${inWords(retryAfterMs)}.${advice}`,
    { ...extras, scope, retryAfterMs },
  );
}

export const upstreamError = (what: string, reason?: string, extras?: Extras): ProxyError =>
  new ProxyError("upstream_error", `The model service behind this proxy ${what}.`, { ...extras, reason });

/**
 * An upstream's failure in the proxy's words. Its own words are passed on only where the client needs
 * them to mend its request, and are never logged, since they can quote the prompt.
 */
export function translate({ kind, message, details }: ModelError, key: string | undefined): ProxyError {
  const { limit, requested, failedGeneration, retryAfterMs } = details;
  const withoutKey = (text: string) =>
    key && key.length >= SHORTEST_REAL_KEY ? text.replaceAll(key, "<key>") : text;
  switch (kind) {
    case "bad_request":
      return new ProxyError("invalid_request", withoutKey(message));
    case "bad_tool_call":
      return new ProxyError("tool_use_failed", withoutKey(message), {
        failed_generation: failedGeneration && withoutKey(failedGeneration),
      });
    case "too_large":
      return tooLarge(limit, requested);
    case "output_too_large":
      return new ProxyError(
        "output_too_large",
        "The model admits no reply that long. Ask for a shorter one.",
        {
          limit,
          requested,
        },
      );
    case "rate_limit":
    case "turn_limit": {
      // Workers AI speaks of its "daily free allocation".
      if (details.scope !== "day" && !/\bdaily\b/i.test(message))
        return busy("minute", retryAfterMs ?? 5 * SECOND);
      const allowance = /\bTPD\b/.test(message) ? limit : undefined;
      return busy("day", retryAfterMs ?? HOUR, { trouble: "allowance_spent", allowance });
    }
    case "auth":
      return details.blockedNetwork
        ? upstreamError(
            "refuses the proxy's network. Tell the operator",
            "the upstream refuses this network",
            { trouble: "down", strikesAll: true },
          )
        : upstreamError("refused the operator's key. Tell the operator", "the upstream refused the key", {
            trouble: "key_refused",
            strikesAll: true,
          });
    case "model_gone":
      return upstreamError("no longer serves its models. Tell the operator", "update POLYCODE_MODELS", {
        trouble: "retired",
      });
    case "unavailable":
      return details.loading
        ? busy("minute", 5 * SECOND)
        : upstreamError("failed. Try again", "the upstream reported a fault", { trouble: "down" });
  }
}

export function tooLarge(limit: number | undefined, requested?: number): ProxyError {
  const most = limit === undefined ? "the model admits" : `the ${limit} tokens that the model admits`;
  return new ProxyError("request_too_large", `The request is larger than ${most}. Waiting will not help.`, {
    limit,
    requested,
  });
}
