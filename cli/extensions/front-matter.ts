/** A Markdown file's header fields, by a name in which case, `-` and `_` make no difference. */
export class Fields {
  readonly #values: ReadonlyMap<string, unknown>;

  constructor(values: Iterable<[string, unknown]> = []) {
    this.#values = new Map([...values].map(([name, value]) => [plainName(name), value]));
  }

  /** Prose, on one line. Undefined when absent or blank. */
  text(name: string): string | undefined {
    const value = this.#value(name);
    if (value === undefined) return undefined;
    if (typeof value !== "string") throw new Error(`"${name}" must be text`);
    return value.replace(/\s+/g, " ").trim() || undefined;
  }

  /** A value that is not prose, so that a `#` after it starts a comment. */
  word(name: string): string | undefined {
    return this.text(name)?.replace(COMMENT, "") || undefined;
  }

  flag(name: string): boolean | undefined {
    const word = this.word(name);
    if (word === undefined) return undefined;
    if (!/^(true|yes|on|false|no|off)$/i.test(word)) throw new Error(`"${name}" must be true or false`);
    return /^(true|yes|on)$/i.test(word);
  }

  /** A YAML or JSON list, or items separated by commas. */
  list(name: string): string[] | undefined {
    const value = this.#value(name);
    if (value === undefined) return undefined;
    const items = typeof value === "string" ? (this.word(name)?.split(/,(?![^(]{0,200}\))/) ?? []) : value;
    if (!Array.isArray(items) || items.some((item) => typeof item !== "string"))
      throw new Error(`"${name}" must be a list`);
    return items.map((item) => item.trim()).filter(Boolean);
  }

  /** A field that cannot be read is a fault only for those who need it. */
  #value(name: string): unknown {
    const value = this.#values.get(plainName(name));
    if (value instanceof Error) throw value;
    return value;
  }
}

export interface Markdown {
  fields: Fields;
  body: string;
}

const COMMENT = /(^| )#.*/;
const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^---[ \t]*$/m;
const FIELD = /^["']?([\w.-]+)["']?[ \t]*:[ \t]*(.*)$/s;
/** How a quoted, block, flow or nested value starts. */
const YAML_VALUE = /^["'|>[{\n]/;
/** Flat text such as `[WIP] Cache`, `"Ship it" checklist` or `> 5 files`. */
const ONLY_STARTS_LIKE_YAML = /^(?!.*\n)(\[.*\]|\{.*\}|".*"|'.*'|[>|] )/;
/** One that limits an entry ends a description even without its colon, so that a slip is reported and not ignored. */
const KNOWN_FIELD =
  /^(?:(?:(?:dis)?allowed[-_]?)?tools|enabled|disable-model-invocation)\b(?! [a-z]+ [a-z]+ )|^(?:id|name|description|model|colou?r|connection-type|intervalMinutes|runOnStartup|profileId|title|summary|content|tags|importance)[ \t]*:|^context: *auto\b/i;
const MAX_HEADER_CHARS = 64 * 1024;

function plainName(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "");
}

function split(text: string): { header: string; body: string } | undefined {
  const opening = OPENING.exec(text);
  if (!opening) return { header: "", body: text.trim() };
  const rest = text.slice(opening[0].length);
  const closing = CLOSING.exec(rest);
  if (!closing) return undefined;
  return { header: rest.slice(0, closing.index), body: rest.slice(closing.index + closing[0].length).trim() };
}

/** The text of a file whose fields do not matter. What only looks like front matter, such as a rule, stays. */
export function withoutFrontMatter(text: string): string {
  const parts = split(text);
  return parts && /^[a-z][\w-]*:/.test(parts.header.trimStart()) ? parts.body : text.trim();
}

/**
 * Reads the flat `key: value` lines of the .agents protocol, where a colon or `#` is just text, and the YAML
 * of Agent Skills. Each field is read by itself, and the YAML parser loads only for one that needs it.
 */
export async function parseMarkdown(text: string): Promise<Markdown> {
  const parts = split(text);
  if (!parts) throw new Error("its front matter has no closing ---");
  if (parts.header.length > MAX_HEADER_CHARS) throw new Error("its front matter is longer than 64 KB");
  const entries = parts.header
    .replace(/^#.*\n/gm, "")
    .trim()
    .split(/\n(?=[^\s\]}-])/);
  const values = await Promise.all(withProseJoined(entries.filter(Boolean)).map(parseField));
  return { fields: new Fields(values), body: parts.body };
}

/** A description often runs on over unindented lines, examples with colons among them, up to the next known field. */
function withProseJoined(entries: readonly string[]): string[] {
  const joined: string[] = [];
  for (let at = 0; at < entries.length; ) {
    let end = at + 1;
    if (/^description\b/i.test(entries[at] ?? "")) {
      while (end < entries.length && !KNOWN_FIELD.test(entries[end] ?? "")) end++;
      const isProse = (entry: string) => !FIELD.test(entry) || /^(user|assistant|context):/i.test(entry);
      if (!entries.slice(at + 1, end).some(isProse)) end = at + 1;
    }
    joined.push(entries.slice(at, end).join(" "));
    at = end;
  }
  return joined;
}

async function parseField(entry: string): Promise<[string, unknown]> {
  const [, name, rest = ""] = FIELD.exec(entry.trimEnd()) ?? [];
  if (!name) throw new Error(`its front matter has a line that is not "key: value": ${entry}`);
  const value = rest.replace(/^#.*(?=\n)/, "");
  if (!YAML_VALUE.test(value)) return [name, value];
  const { default: yaml } = await import("yaml");
  // Every scalar stays text, as in flat front matter.
  const document = yaml.parseDocument(`value: ${value}\n`, { schema: "failsafe", prettyErrors: false });
  const [fault] = document.errors;
  if (!fault) return [name, document.toJS().value];
  if (ONLY_STARTS_LIKE_YAML.test(value)) return [name, value];
  return [name, new Error(`"${name}" is not valid YAML: ${fault.message}`)];
}
