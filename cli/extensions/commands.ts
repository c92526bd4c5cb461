import { oneLine } from "../../shared/terminal-text.ts";
import type { Kind } from "./collection.ts";
import type { Named } from "./extensions.ts";

const PLACEHOLDER = /\$(ARGUMENTS\b|[1-9](?![.,]?\d))/g;

export interface SlashCommand extends Named {
  /** The prompt that it stands for, given what was typed after its name. */
  fill(typed: string): string | Promise<string>;
  /** An MCP server writes its text, so mentions in it are not followed. */
  isRemote?: boolean;
}

export const COMMANDS: Kind<SlashCommand> = {
  folders: ["commands"],
  grouped: true,
  inClaude: true,
  read({ name, fields, body }) {
    if (!body) throw new Error("a command needs a prompt below its front matter");
    return {
      name,
      description: fields.text("description") ?? oneLine(body, 60),
      fill: (typed) => fill(body, typed),
    };
  },
};

/** Double quotes make one word of several. */
export function wordsOf(typed: string): string[] {
  return [...typed.matchAll(/(\w{1,64}=|)"([^"]*)"|\S+/g)].map(([word, lead, quoted]) =>
    quoted === undefined ? word : lead + quoted,
  );
}

/** Nothing typed is lost: where the template leaves a word unused, all that was typed follows it. */
function fill(template: string, typed: string): string {
  const words = wordsOf(typed);
  const used = new Set<string>();
  const prompt = template.replace(PLACEHOLDER, (placeholder, key: string) => {
    used.add(key);
    return key === "ARGUMENTS" ? typed : (words[Number(key) - 1] ?? placeholder);
  });
  const allUsed = used.has("ARGUMENTS") || words.every((_word, index) => used.has(String(index + 1)));
  return allUsed ? prompt : `${prompt}\n\n${typed}`;
}
