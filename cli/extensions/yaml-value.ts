import { parseDocument } from "yaml";

/** What follows `key:` in YAML. Every scalar stays text, as in flat front matter. */
export function parseYamlValue(text: string): { value?: unknown; fault?: string } {
  const document = parseDocument(`value: ${text}\n`, { schema: "failsafe", prettyErrors: false });
  const [error] = document.errors;
  return error ? { fault: error.message } : { value: document.toJS().value };
}
