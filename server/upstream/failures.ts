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

const ABOUT_REQUEST = /\b(moderation|(input|prompt) was flagged|guardrail|content (policy|filter))/i;
const ABOUT_ALLOWANCE = /\blimit exceeded\b/i;
const ABOUT_PLACE = /\b(country|region|territory|location)\b/i;

const keyRefused = () =>
  upstreamError("refused the operator's key. Tell the operator", "the upstream refused the key", {
    trouble: "key_refused",
    strikesAll: true,
  });

/** A 403 may be about one request, one model, the key or where the proxy is. Only its words tell which. */
function forbidden({ kind, message, details }: ModelError): ProxyError {
  if (ABOUT_REQUEST.test(message)) {
    const why = "The model service behind this proxy refused this request for its content.";
    return new ProxyError("invalid_request", why);
  }
  if (kind === "model_gone") {
    const reason = "the upstream forbids the model; allow it there, or update POLYCODE_MODELS";
    return upstreamError("forbids the use of its models. Tell the operator", reason, { trouble: "retired" });
  }
  if (details.blockedNetwork || ABOUT_PLACE.test(message)) {
    const reason = "the upstream refuses this network or region";
    return upstreamError("refuses the proxy's network. Tell the operator", reason, {
      trouble: "down",
      strikesAll: true,
    });
  }
  if (ABOUT_ALLOWANCE.test(message))
    return busy("day", HOUR, { trouble: "allowance_spent", strikesAll: true });
  if (!details.isNotAboutKey) return keyRefused();
  // Such as a firewall's page, which one prompt can bring on. It counts as any other fault does.
  return upstreamError("refused the request, and did not say why", "the upstream answered 403", {
    trouble: "down",
  });
}

/**
 * An upstream's failure in the proxy's words. Its own words are passed on only where the client needs
 * them to mend its request, and are never logged, since they can quote the prompt.
 */
export function translate(
  failure: ModelError,
  status: number | undefined,
  key: string | undefined,
): ProxyError {
  const { kind, message, details } = failure;
  if (status === 403 && (kind === "auth" || kind === "model_gone")) return forbidden(failure);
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
      return keyRefused();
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
