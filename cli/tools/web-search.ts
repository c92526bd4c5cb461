import * as z from "zod/mini";
import { defineTool, nonEmpty, type Tool } from "../../shared/agent/tool.ts";
import { tryParseJson } from "../../shared/json.ts";
import { textOf } from "../../shared/models/http.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { createFetch } from "../system/net/fetch.ts";
import type { ToolHost } from "./host.ts";
import { untrustedMark, withDeadline } from "./web/precautions.ts";

const MAX_RESULTS = 5;
const TIMEOUT_SECONDS = 20;
const MAX_REPLY_BYTES = 2_000_000;
/** The most that Tavily and Brave take. */
const MAX_QUERY_CHARS = 400;

export function webSearchTool({ config, limits }: ToolHost): Tool {
  return defineTool({
    name: "web_search",
    description: "Search the web. Gives titles, URLs and snippets.",
    schema: z.object({ query: nonEmpty }),
    onlyReads: true,
    effects: () => [{ type: "unknown" }],
    async run({ query }, { signal }) {
      if (query.length > MAX_QUERY_CHARS)
        throw new Error(`Shorten the query to ${MAX_QUERY_CHARS} characters.`);
      const service = chooseService(config);
      const { url, headers, ...init } = service.request(limits.redact(query));
      const late = `${service.name} did not answer within ${TIMEOUT_SECONDS} s.`;
      const { status, body } = await withDeadline(TIMEOUT_SECONDS, late, signal, async (signal) => {
        const options = { ...init, headers: { accept: "application/json", ...headers }, signal };
        const response = await createFetch(config.env)(url.href, options);
        return { status: response.status, body: await textOf(response, MAX_REPLY_BYTES) };
      });

      const line = (text: string, length: number) => oneLine(limits.redact(text), length);
      const results = status === 200 ? service.results(tryParseJson(body)) : undefined;
      if (!results) {
        const failure = `The search failed: ${service.name} answered HTTP ${status} with no usable results.`;
        return {
          text: `${failure} ${service.advice}\n${untrustedMark(service.name)}\n${line(body, 300)}`,
          isError: true,
        };
      }
      if (results.length === 0) return { text: "No results. Try other words." };
      const entries = results
        .slice(0, MAX_RESULTS)
        .map(({ title, url, snippet }) =>
          `${line(title, 120)}\n${line(url, 500)}\n${line(snippet, 300)}`.trim(),
        );
      return {
        text: `${untrustedMark(service.name)}\n${entries.join("\n\n")}`,
        howToGetRest: () => "Read a result with fetch_url.",
      };
    },
  });
}

interface SearchResult {
  title: string;
  url: string;
  snippet: string;
}

interface SearchService {
  name: string;
  /** What the user can do when the service refuses. */
  advice: string;
  request(query: string): { url: URL; method?: string; headers?: Record<string, string>; body?: string };
  /** Undefined when the reply is anything but a list of results. */
  results(reply: unknown): SearchResult[] | undefined;
}

const text = z.nullish(z.string());
const hits = z.array(z.object({ url: z.string(), title: text, content: text, description: text }));

function toResults(found: z.infer<typeof hits>): SearchResult[] {
  return found.map((hit) => ({
    url: hit.url,
    title: hit.title ?? "",
    snippet: hit.content ?? hit.description ?? "",
  }));
}

function withQuery(address: string, query: Record<string, string>): URL {
  const url = new URL(address);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}

function tavily(key: string | undefined, address = "https://api.tavily.com/search"): SearchService {
  const access: Record<string, string> = key
    ? { authorization: `Bearer ${key}` }
    : { "x-tavily-access-mode": "keyless" };
  return {
    name: "Tavily",
    advice: key
      ? "Check the Tavily key and its quota."
      : "A free Tavily key in webSearch.apiKey raises the limit.",
    request: (query) => ({
      url: new URL(address),
      method: "POST",
      headers: { "content-type": "application/json", ...access },
      body: JSON.stringify({ query, max_results: MAX_RESULTS }),
    }),
    results(reply) {
      const { data } = z.object({ results: hits }).safeParse(reply);
      return data && toResults(data.results);
    },
  };
}

function brave(key: string, address = "https://api.search.brave.com/res/v1/web/search"): SearchService {
  return {
    name: "Brave",
    advice: "Check the Brave key and its quota.",
    request: (q) => ({
      url: withQuery(address, { q, count: String(MAX_RESULTS), text_decorations: "false" }),
      headers: { "x-subscription-token": key },
    }),
    results(reply) {
      // `web` is absent when nothing was found.
      const shape = z.object({ type: z.literal("search"), web: z.nullish(z.object({ results: hits })) });
      const { data } = shape.safeParse(reply);
      return data && toResults(data.web?.results ?? []);
    },
  };
}

function searxng(address: string): SearchService {
  return {
    name: "SearXNG",
    advice: "The instance must list json under search.formats, and have an engine that answers.",
    request(q) {
      const url = withQuery(address, { q, format: "json" });
      url.pathname = url.pathname.replace(/(\/search)?\/?$/, "/search");
      return { url };
    },
    results(reply) {
      const shape = z.object({ results: hits, unresponsive_engines: z.optional(z.array(z.unknown())) });
      const { data } = shape.safeParse(reply);
      // An instance whose engines are all blocked still answers 200, with an empty list.
      if (!data || (data.results.length === 0 && data.unresponsive_engines?.length)) return undefined;
      return toResults(data.results);
    },
  };
}

/** The service that the settings name: by default Tavily, or SearXNG when they give only an address. */
export function chooseService({ settings, secret }: Pick<Config, "settings" | "secret">): SearchService {
  const { apiKey, url, provider = url && !apiKey ? "searxng" : undefined } = settings.webSearch ?? {};
  if (url !== undefined && !(/^https?:\/\//i.test(url) && URL.canParse(url)))
    throw new Error("The setting webSearch.url must be an address that starts with http:// or https://.");
  if (provider === "searxng") {
    if (!url) throw new Error("SearXNG needs its address in the setting webSearch.url.");
    return searxng(url);
  }
  if (provider === "brave") {
    const key = apiKey || secret("BRAVE_API_KEY")?.value;
    if (!key) throw new Error("Brave needs a key, in the setting webSearch.apiKey or in BRAVE_API_KEY.");
    return brave(key, url);
  }
  // Guessing could send one service's key to another.
  if (!provider && apiKey && !apiKey.startsWith("tvly-"))
    throw new Error("Set webSearch.provider to say whose key webSearch.apiKey is.");
  return tavily(apiKey || secret("TAVILY_API_KEY")?.value, url);
}
