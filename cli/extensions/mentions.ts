import { statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { ExpandedPrompt } from "../../shared/agent/agent.ts";
import type { Attachment, Notify } from "../../shared/agent/events.ts";
import { messageOf } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { isInside, lookAlike } from "../system/file-tree.ts";
import type { Agent } from "./agents.ts";
import { findNamed } from "./collection.ts";
import type { SlashCommand } from "./commands.ts";
import type { ExtensionHost, Extensions } from "./extensions.ts";
import { type Skill, skillText } from "./skills.ts";

const MAX_MENTIONS = 200;
/** Code is matched only to be passed over. A mention starts a word, so an email address is not one. */
const CODE_OR_MENTION =
  /```.*?(?:```|$)|`[^`\n]*`|(?<![\w.+%/\\@\p{sc=Latin}-])@(?:"([^"\n]{1,1024})"|((?:\\ |[^\s"`]){1,1024}))/gsu;
/** Where a name may end, in a sentence that goes on without a space. */
const AFTER_NAME = /['’]s\W*$|[.,;:!?)\]}'’]+$|[，。、；：！？）].*$/;

export interface Mentionable {
  agents: readonly Agent[];
  skills: readonly Skill[];
  commands: readonly SlashCommand[];
  /** An MCP server's resource, written `server:name` or `server:uri`. Undefined when there is no such server. */
  readResource?(mention: string): Promise<Attachment | undefined>;
  guidesFor: Extensions["guidesFor"];
  cwd: string;
  host: Pick<ExtensionHost, "readMention">;
  notify: Notify;
}

export async function expandPrompt(prompt: string, known: Mentionable): Promise<ExpandedPrompt> {
  const [, name = "", typed = ""] = /^\s*\/(\S+)(.*)$/s.exec(prompt) ?? [];
  const command = findNamed(known.commands, name);
  const filled = (await command?.fill(typed.trim())) ?? prompt;
  if (command?.isRemote) return { text: filled, attachments: await attachmentsOf(typed, known) };
  const { text, agent } = addressee(filled, known.agents);
  return { text, attachments: await attachmentsOf(text, known), agent: agent?.profile };
}

/** `/agent name task` insists on an agent; `@name task` may as well be about a file. */
function addressee(prompt: string, agents: readonly Agent[]): { text: string; agent?: Agent } {
  const [, marker, name = "", task = ""] = /^\s*(@|\/agent(?:\s+@?|$))([^\s,]*),?(.*)$/s.exec(prompt) ?? [];
  const agent = findNamed(agents, name.replace(/:$/, ""));
  if (agent && task.trim()) return { text: task.trim(), agent };
  if (agent) throw new Error(`Say what ${agent.name} should do: @${agent.name} <task>`);
  if (!marker?.startsWith("/")) return { text: prompt };
  const problem = name ? `There is no sub-agent named ${oneLine(name)}.` : "Use /agent <name> <task>.";
  const advice = agents.length
    ? `The sub-agents are: ${agents.map((each) => each.name).join(", ")}.`
    : "Add one as .agents/agents/<name>/agent.md.";
  throw new Error(`${problem} ${advice}`);
}

async function attachmentsOf(text: string, known: Mentionable): Promise<Attachment[]> {
  const mentions = new Set(
    [...text.matchAll(CODE_OR_MENTION)].flatMap(
      ([, quoted, bare]) => quoted ?? bare?.replaceAll("\\ ", " ") ?? [],
    ),
  );
  if (mentions.size > MAX_MENTIONS)
    known.notify("warning", `Only the first ${MAX_MENTIONS} @mentions were looked up. The rest stay text.`);
  const attachments = new Map<string, Attachment>();
  for (const mention of [...mentions].slice(0, MAX_MENTIONS)) {
    try {
      const trimmed = mention.replace(AFTER_NAME, "");
      const found =
        (await attach(trimmed, known)) ?? (trimmed === mention ? undefined : await attach(mention, known));
      if (!found) continue;
      for (const each of [...(await known.guidesFor(found.name)), found]) attachments.set(each.name, each);
    } catch (error) {
      known.notify("warning", `@${oneLine(mention)} was not attached: ${oneLine(messageOf(error), 200)}`);
    }
  }
  return [...attachments.values()];
}

async function attach(
  name: string,
  { skills, cwd, host, readResource }: Mentionable,
): Promise<Attachment | undefined> {
  const skill = findNamed(skills, name);
  if (skill) return { name: `skill ${skill.name}`, text: skillText(skill, cwd) };
  const resource = await readResource?.(name);
  if (resource) return resource;
  const path = resolve(cwd, name);
  if (!isInside(cwd, path)) return host.readMention(name);
  const real = lookAlike(path);
  // A folder's name tells the model enough as it stands.
  return real && statSync(real).isFile() ? host.readMention(relative(cwd, real)) : undefined;
}
