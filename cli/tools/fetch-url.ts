import { MIMEType } from "node:util";
import * as z from "zod/mini";
import { defineTool, nonEmpty, type Tool, type ToolOutput } from "../../shared/agent/tool.ts";
import { linesThatFit, type ToolLimits } from "../../shared/files/limits.ts";
import { splitLines } from "../../shared/files/text.ts";
import type { ToolHost } from "./host.ts";
import type { Network } from "./web/download.ts";
import { untrustedMark, withDeadline } from "./web/precautions.ts";

const TIMEOUT_SECONDS = 30;
const MAX_BYTES = 5_000_000;
/** Longer lines, such as minified JSON, are folded, so that the model can read on by line. */
const FOLD = /.{1,2000}/gsu;
const HTML = /^(text\/html|application\/xhtml\+xml)$/;
const TEXT = /^text\/|[/+-](json|jsonl|ndjson|xml|yaml|toml|javascript|typescript|sh|sql)$/;

export function fetchUrlTool({ config, limits }: ToolHost): Tool {
  return defineTool({
    name: "fetch_url",
    description: "Read a public web page as text.",
    schema: z.object({ url: nonEmpty }),
    effects: ({ url }) => [{ type: "url", url: parseAddress(url.trim()).href }],
    async run({ url }, { signal }) {
      const { realNetwork } = await import("./web/download.ts");
      return fetchUrl(url, { network: realNetwork(config.env), limits }, signal);
    },
  });
}

/** The readable text at a public address. `#line=N`, as in RFC 5147, skips the first N lines. */
export async function fetchUrl(
  address: string,
  { network, limits }: { network: Network; limits: ToolLimits },
  signal: AbortSignal,
): Promise<ToolOutput> {
  const start = parseAddress(address.trim());
  const late = `${start.host} did not finish answering within ${TIMEOUT_SECONDS} s.`;
  const { url, status, text } = await withDeadline(TIMEOUT_SECONDS, late, signal, (signal) =>
    readPage(start, network, signal),
  );
  const lines = splitLines(limits.redact(text)).flatMap((line) => line.match(FOLD) ?? "");
  const source = url.origin + url.pathname;
  if (status >= 300) {
    const said = linesThatFit(lines, 500).join("\n");
    return { text: `${untrustedMark(source)}\nHTTP ${status}\n${said}`.trimEnd(), isError: true };
  }

  const skipped = Number(/^#line=(\d+)/.exec(start.hash)?.[1] ?? 0);
  const shown = linesThatFit(lines.slice(skipped), limits.maxOutputChars);
  const readOn = (kept: number) =>
    `For more, fetch the same URL ending in #line=${skipped + Math.max(kept, 1)}`;
  const footer = skipped + shown.length < lines.length ? `\n[${readOn(shown.length)}]` : "";
  return {
    text: `${untrustedMark(source)}\n${shown.join("\n") || "[no text]"}${footer}`,
    howToGetRest: (kept) => readOn(Math.min(kept - 1, shown.length)),
  };
}

function parseAddress(address: string): URL {
  const hasScheme = /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(address);
  const full = hasScheme ? address : `https://${address}`;
  if (!URL.canParse(full)) throw new Error("That is not a URL. To find one, use web_search.");
  return new URL(full);
}

async function readPage(start: URL, network: Network, signal: AbortSignal) {
  const { decompressed, follow, readAtMost } = await import("./web/download.ts");
  const { url, response } = await follow(start, network, signal);
  try {
    const status = response.statusCode ?? 0;
    const { essence, params } = new MIMEType(response.headers["content-type"] || "text/plain");
    const notText = { url, status, text: `[${essence} content, which cannot be shown as text]` };
    if (!TEXT.test(essence)) return notText;

    const { bytes, whole } = await readAtMost(decompressed(response), MAX_BYTES);
    let text = new TextDecoder(params.get("charset") ?? "utf-8").decode(bytes);
    if (text.includes("\0")) return { ...notText, text: "[binary content, which cannot be shown as text]" };
    // The last word goes too, as it could be the first half of a secret.
    if (!whole) text = text.replace(/(?<![\w-])[\w-]+$/, "");
    if (HTML.test(essence)) text = (await import("./web/html.ts")).htmlToText(text, url);
    return { url, status, text: whole ? text : `[Only the first ${MAX_BYTES} bytes were read.]\n${text}` };
  } finally {
    response.destroy();
  }
}
