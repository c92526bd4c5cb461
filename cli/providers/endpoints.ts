// Each remote provider's address, headers, patience and advice.
import { FREE_GROQ_PLAN } from "../../shared/models/catalogue.ts";
import type { Endpoint } from "../../shared/models/endpoint.ts";
import type { Config } from "../config/config.ts";
import { createFetch } from "../system/net/fetch.ts";
import { baseUrlOf, ollamaAddress } from "./address.ts";
import type { Selection } from "./selection.ts";

/** `compatible` is `openai` at any address but OpenAI's own. */
export type Wire = "groq" | "anthropic" | "responses" | "compatible" | "ollama";

export interface Server {
  wire: Wire;
  endpoint: Endpoint;
}

const OPENAI_URL = "https://api.openai.com/v1";
const NEW_KEY = "Correct it there, or save a new one with: polycode login";

export function stallMsOf({ settings }: Config): number | undefined {
  return settings.routing?.stallTimeout && settings.routing.stallTimeout * 1000;
}

export function serverFor({ provider, address, key }: Selection, config: Config): Server {
  const at = (usual: string, pastedPath: RegExp) => (address ? baseUrlOf(address, pastedPath) : usual);
  const noKey = `No key was sent to the address from ${address?.source}. Give it one with --api-key, or a preset's api_key.`;

  function server(
    wire: Wire,
    stallSeconds: number,
    own: Pick<Endpoint, "name" | "baseUrl"> & Partial<Endpoint>,
  ) {
    const stallMs = stallMsOf(config) ?? stallSeconds * 1000;
    const advice = { auth: key ? NEW_KEY : noKey, ...own.advice };
    return { wire, endpoint: { ...own, key, stallMs, advice, fetch: createFetch(config.env) } };
  }

  if (provider === "groq") {
    const paid = `${FREE_GROQ_PLAN} Its paid plan, or another provider's, allows more.`;
    const baseUrl = `${at("https://api.groq.com", /(\/openai)?\/v1(\/chat\/completions)?$/)}/openai/v1`;
    return server("groq", 60, { name: "Groq", baseUrl, advice: { rate_limit: paid, too_large: paid } });
  }

  if (provider === "anthropic") {
    const authHeaders = present({
      "anthropic-version": "2023-06-01",
      "x-api-key": key?.value,
      "anthropic-workspace-id": config.secret("ANTHROPIC_WORKSPACE_ID")?.value,
    });
    const baseUrl = at("https://api.anthropic.com", /\/v1(\/messages)?$/);
    return server("anthropic", 300, { name: "Anthropic", baseUrl, authHeaders });
  }

  // The rest may reason, or read a long prompt on a slow processor, for minutes without sending a byte.
  if (provider === "ollama") {
    const baseUrl = address
      ? baseUrlOf(ollamaAddress(address), /\/(v1|api(\/chat)?)$/)
      : "http://localhost:11434";
    const advice = {
      unavailable: "If Ollama is not running, `ollama serve` starts it.",
      model_gone: "`ollama list` shows its models, and `ollama pull NAME` fetches one.",
    };
    return server("ollama", 600, { name: "Ollama", baseUrl, advice });
  }

  const baseUrl = at(OPENAI_URL, /\/chat\/completions$/);
  if (baseUrl !== OPENAI_URL)
    return server("compatible", 600, { name: `The server at ${new URL(baseUrl).host}`, baseUrl });
  const authHeaders = present({
    authorization: key && `Bearer ${key.value}`,
    "openai-organization": config.secret("OPENAI_ORG_ID")?.value,
    "openai-project": config.secret("OPENAI_PROJECT_ID")?.value,
  });
  return server("responses", 600, { name: "OpenAI", baseUrl, authHeaders });
}

function present(headers: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).filter((entry): entry is [string, string] => Boolean(entry[1])),
  );
}
