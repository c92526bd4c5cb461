import type { ToolOutput } from "../../shared/agent/tool.ts";
import type { Limits } from "../../shared/files/limits.ts";
import { tryParseJson } from "../../shared/json.ts";
import { textOf } from "../../shared/models/http.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { createFetch } from "../system/net/fetch.ts";
import { withDeadline } from "./web/deadline.ts";
import { chooseService, MAX_RESULTS } from "./web/search-services.ts";
import { untrustedMark } from "./web/untrusted.ts";

const TIMEOUT_SECONDS = 20;
const MAX_REPLY_BYTES = 2_000_000;
/** The most that Tavily and Brave take. */
const MAX_QUERY_CHARS = 400;

export async function webSearch(
  query: string,
  { config, limits }: { config: Pick<Config, "env" | "settings" | "secret">; limits: Limits },
  signal: AbortSignal,
): Promise<ToolOutput> {
  if (query.length > MAX_QUERY_CHARS) throw new Error(`Shorten the query to ${MAX_QUERY_CHARS} characters.`);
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
    .map(({ title, url, snippet }) => `${line(title, 120)}\n${line(url, 500)}\n${line(snippet, 300)}`.trim());
  return {
    text: `${untrustedMark(service.name)}\n${entries.join("\n\n")}`,
    howToGetRest: () => "Read a result with fetch_url.",
  };
}
