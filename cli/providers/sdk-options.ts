import { type Endpoint, jsonHeaders } from "../../shared/models/endpoint.ts";
import type { Fetch } from "../../shared/models/http.ts";
import { MAX_TIMER_MS } from "../../shared/timers.ts";
import { asWebFetch } from "../system/net/web-fetch.ts";

/**
 * Options for Anthropic's and OpenAI's clients. Left alone, they retry, and find keys and headers in the
 * environment and on disk. Here they get a stand-in key, and only the endpoint's own headers are sent.
 */
export function sdkOptions(endpoint: Endpoint, fetch: Fetch, moreHeaders?: Record<string, string>) {
  const headers = { ...jsonHeaders(endpoint), ...moreHeaders };
  return {
    baseURL: endpoint.baseUrl,
    apiKey: "unused",
    maxRetries: 0,
    timeout: MAX_TIMER_MS,
    logLevel: "off" as const,
    fetch: asWebFetch((url, request) => fetch(url, { ...request, headers, redirect: "follow" })),
  };
}
