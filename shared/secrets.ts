/** Where a secret stands in a text. `kind` is a lower-case word or words joined by hyphens. */
export interface SecretSpan {
  kind: string;
  start: number;
  end: number;
}

export interface NamedSecret {
  name: string;
  value: string;
}

/** Secrets to hide on top of the known shapes. */
export interface MoreSecrets {
  /** Exact values. */
  values?: readonly string[];
  /** Values that are ordinary words too, and so are hidden only where they follow their name. */
  named?: readonly NamedSecret[];
  /** Variables whose former values are secret too, where a diff of their file shows them. */
  variables?: ReadonlySet<string>;
  /** Finds secrets that lie within one line. */
  find?(text: string): SecretSpan[];
}

// Shapes of values, never names of variables: `api_key=api_key` is ordinary code.
const SHAPES: Record<string, RegExp> = {
  "groq-key": /gsk_[A-Za-z0-9]{20,}/g,
  "anthropic-key": /sk-ant-[\w-]{20,}/g,
  "openai-key": /sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})/g,
  "aws-key": /(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])/g,
  "aws-secret": /(?:aws_?)?secret_?access_?key["']?[ \t]{0,8}[=:][ \t]{0,8}["']?([A-Za-z0-9/+]{40})\b/gi,
  "github-token": /gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}/g,
  "gitlab-token": /glpat-[\w-]{20,}/g,
  "stripe-key": /[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}/g,
  "slack-token": /xox[abprs]-\d[A-Za-z0-9-]{20,}/g,
  "google-key": /AIza[\w-]{35}/g,
  "npm-token": /npm_[A-Za-z0-9]{36,}/g,
  "tavily-key": /tvly-[\w-]{20,}/g,
  "huggingface-token": /hf_[A-Za-z0-9]{34,}/g,
};

/** What may stand just before a key: no letter or digit, unless it ends an escape such as `\n`, a colour or `%20`. */
const BEFORE_KEY = /(?:^|[^A-Za-z0-9]|\\[nrt]|\[[\d;]*[mK]|%[0-9A-F]{2})$/;

/** Longer than a commit hash, and shorter than a line of PEM. */
const MIN_BASE64_LINE = 48;
const BASE64_LINE = new RegExp(`[A-Za-z0-9+/]{${MIN_BASE64_LINE},}={0,2}`, "g");
/** Room between the lines of a key for line numbers, file names and `Proc-Type:` headers. */
const PEM_GAP = 200;
const PEM_HEADER = /-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?![\s\S]*-----)/;
const PEM_UP_TO_FOOTER = /^((?:(?!-----)[\s\S])*?)(?:\s|\\[rn])*-----END [A-Z0-9 ]*PRIVATE KEY/;
const PEM_LAST_LINE = /^(?:\s|\\[rn])+[A-Za-z0-9+/]+=*(?=\r?\n|$)/;
/** Above the largest private key, so that a stream never has to cut one. */
const MAX_HELD = 16_384;

/** A colon before digits and a slash is a port's. */
const URL_PASSWORD =
  /:\/\/([^\s:/@'"`[]{0,100}):(?!\d*[/?#])([^\s'"`<>]{1,200}?)@(?=[\w[$][^\s@/'"`,;]*(?!@)(?:[\s/'"`,;]|$))/g;
const DIFF_OF_VARIABLE = /^[+-](?:export )?(\w+)=["']?([^\s"']+)/gm;
/** A reference to a value that is kept elsewhere, or a gap for the reader to fill. */
const STAND_IN =
  /^(?:\$[A-Z_]+|%\w+%?|<.*>|\[.*\]|[*x.…]+|(?:your|insert|replace)[-_ ].*|change[-_]?(?:me|this|it)|placeholder|todo)$|[$#]\{.*\}|\$\(|^\{.*\}$(?<!:.*)|^%\(|x{8}|X{8}|0{16}|\[REDACTED/i;
/** What examples and throwaway databases use for a password. */
const WEAK =
  /^(?:my|the|some|db|test)?[-_]?(?:p|pw|pwd|pass|passwd|password|secret|token|user|root|admin|guest|test|testing|example|postgres|mysql|foo|bar|baz|development|localhost)\d?$/i;

export const MARKER = /\[REDACTED:[a-z0-9-]+\]/g;

/** Runs of long base64 lines, as the body of a PEM block is. */
function base64Blocks(text: string): { start: number; end: number }[] {
  const blocks: { start: number; end: number }[] = [];
  for (const { index, 0: line } of text.matchAll(BASE64_LINE)) {
    const last = blocks.at(-1);
    if (last && index - last.end <= PEM_GAP && !text.slice(last.end, index).includes("-----"))
      last.end = index + line.length;
    else blocks.push({ start: index, end: index + line.length });
  }
  return blocks;
}

/** A header or a footer is enough, as truncation may have taken the other. Code that only names them has no body. */
function privateKeys(text: string): SecretSpan[] {
  if (!text.includes("PRIVATE KEY")) return [];
  return base64Blocks(text).flatMap(({ start, end }) => {
    const after = text.slice(end, end + PEM_GAP);
    const rest = PEM_UP_TO_FOOTER.exec(after)?.[1];
    if (rest === undefined && !PEM_HEADER.test(text.slice(Math.max(0, start - PEM_GAP), start))) return [];
    return { kind: "private-key", start, end: end + (rest ?? PEM_LAST_LINE.exec(after)?.[0] ?? "").length };
  });
}

function knownShapes(text: string): SecretSpan[] {
  const spans = privateKeys(text);
  for (const [kind, shape] of Object.entries(SHAPES)) {
    for (const { index, 0: whole, 1: value = whole } of text.matchAll(shape)) {
      const end = index + whole.length;
      if (
        BEFORE_KEY.test(text.slice(Math.max(0, index - 16), index)) &&
        !/x{12}|0{16}|your.?(?:api|key|token)/i.test(value)
      )
        spans.push({ kind, start: end - value.length, end });
    }
  }
  return spans;
}

export function urlPasswords(text: string): SecretSpan[] {
  return [...text.matchAll(URL_PASSWORD)].flatMap(({ index, 0: whole, 1: user, 2: password = "" }) => {
    const end = index + whole.length - 1;
    const isExample = password === user || password.length < 4 || WEAK.test(password) || isStandIn(password);
    return isExample ? [] : { kind: "password", start: end - password.length, end };
  });
}

export function isStandIn(value: string): boolean {
  return STAND_IN.test(value);
}

/** Whether a value is unlikely to occur in a text by chance, and so can be hidden wherever it stands. */
export function isDistinctive(value: string): boolean {
  const isMixed = /\d/.test(value) && /\D/.test(value);
  return value.length >= (isMixed ? 6 : 8) && !WEAK.test(value);
}

function occurrences(text: string, value: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (
    let start = text.indexOf(value);
    value && start >= 0;
    start = text.indexOf(value, start + value.length)
  )
    spans.push({ kind: "secret", start, end: start + value.length });
  return spans;
}

function afterName(text: string, { name, value }: NamedSecret): SecretSpan[] {
  return occurrences(text, name).flatMap(({ end: nameEnd }) => {
    const start =
      nameEnd + (/^["']?[ \t]*[=:][ \t]*["'`]?/.exec(text.slice(nameEnd, nameEnd + 40))?.[0].length ?? 0);
    const end = start + value.length;
    const isValue = start > nameEnd && text.startsWith(value, start) && !/\w/.test(text[end] ?? "");
    return isValue ? { kind: "secret", start, end } : [];
  });
}

function inDiffs(text: string, variables: ReadonlySet<string>): SecretSpan[] {
  return [...text.matchAll(DIFF_OF_VARIABLE)].flatMap(({ index, 0: line, 1: name = "", 2: value = "" }) => {
    const end = index + line.length;
    return variables.has(name) && !isStandIn(value) ? { kind: "secret", start: end - value.length, end } : [];
  });
}

/** In order, and with overlapping spans joined. */
function secretSpans(text: string, { values = [], named = [], variables, find }: MoreSecrets): SecretSpan[] {
  const spans = knownShapes(text).concat(
    urlPasswords(text),
    variables?.size ? inDiffs(text, variables) : [],
    find?.(text) ?? [],
    values.flatMap((value) => occurrences(text, value)),
    named.flatMap((secret) => afterName(text, secret)),
  );
  const joined: SecretSpan[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else joined.push(span);
  }
  return joined;
}

/** `text.slice(from, to)`, with a marker for each span and every line break kept. */
function masked(text: string, spans: readonly SecretSpan[], from: number, to: number): string {
  let result = "";
  let position = from;
  for (const { kind, start, end } of spans) {
    if (end <= from || start >= to) continue;
    const hidden = text.slice(Math.max(start, from), Math.min(end, to));
    result += `${text.slice(position, start)}[REDACTED:${kind}]${hidden.replace(/[^\r\n]+/g, "")}`;
    position = end;
  }
  return result + text.slice(position, to);
}

/** Replaces each secret with a marker such as `[REDACTED:aws-key]`. Keeps the number of lines. */
export function redact(text: string, more: MoreSecrets = {}): string {
  return masked(text, secretSpans(text, more), 0, text.length);
}

export interface StreamRedactor {
  /** The text that is now safe to show; a possible start of a secret is held back. */
  push(chunk: string): string;
  end(): string;
}

/** Like `redact`, however the text is split into chunks. */
export function redactStream(more: MoreSecrets = {}): StreamRedactor {
  const hasSpaces =
    more.find !== undefined ||
    [...(more.values ?? []), ...(more.named ?? []).map(({ value }) => value)].some((value) =>
      /\s/.test(value),
    );
  const boundaries = [...(hasSpaces ? "\n" : " \t\r\n")];
  let text = "";
  // What comes before `shown` has been returned already, and is kept as context for what follows.
  let shown = 0;

  /** Before the last word or line, and before base64 that may yet turn out to be a private key. */
  function safeEnd(): number {
    let end = Math.max(...boundaries.map((boundary) => text.lastIndexOf(boundary))) + 1;
    if (base64Blocks(text.slice(-PEM_GAP - MIN_BASE64_LINE)).length > 0) {
      const from = Math.max(0, text.length - 3 * MAX_HELD);
      end = Math.min(end, from + (base64Blocks(text.slice(from)).at(-1)?.start ?? 0));
    }
    return text.length - end > 2 * MAX_HELD ? text.length - MAX_HELD : end;
  }

  function release(limit: number): string {
    if (limit <= shown) return "";
    const spans = secretSpans(text, more);
    const straddling = spans.find(({ start, end }) => start < limit && limit < end);
    const end = straddling && text.length - straddling.start <= MAX_HELD ? straddling.start : limit;
    if (end <= shown) return "";
    const output = masked(text, spans, shown, end);
    text = text.slice(Math.max(0, end - PEM_GAP));
    shown = Math.min(end, PEM_GAP);
    return output;
  }

  return {
    push(chunk) {
      text += chunk;
      const isUnfinished = !boundaries.some((boundary) => chunk.includes(boundary));
      return isUnfinished && text.length <= 2 * MAX_HELD ? "" : release(safeEnd());
    },
    end: () => release(text.length),
  };
}

/** The kind of the first known key in the text, such as `groq-key`. */
export function findSecret(text: string): string | undefined {
  return knownShapes(text).sort((a, b) => a.start - b.start)[0]?.kind;
}

export function countMarkers(text: string): number {
  return text.match(MARKER)?.length ?? 0;
}

/** Whether a variable, header or setting of this name holds a credential. */
export function isSecretName(name: string): boolean {
  return /(?:(?:api|access|secret|upstream|image)[_-]?key|secret|token|password|invite_code|authorization)$/i.test(
    name,
  );
}
