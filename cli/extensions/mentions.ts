import { statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Attachment, Notify } from "../../shared/agent/events.ts";
import type { ExpandedPrompt } from "../../shared/agent/options.ts";
import { messageOf } from "../../shared/errors.ts";
import { PICTURE_EXTENSION } from "../../shared/files/picture.ts";
import type { FilePart } from "../../shared/files/view.ts";
import { estimateTokens, fits } from "../../shared/models/tokens.ts";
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
/** `:10`, `:10-40`, `#L10-L40` or `:Class.method`. A compiler's `:10:7` means its line. */
const PART = /^(.+?)[:#](?:L?(\d+)(?::\d+|[-–]L?(\d+))?|([\p{L}_$][\p{L}\d_$.:#]*))$/u;
/** Shown on either side of a single line. */
const NEARBY_LINES = 10;
const LEAST_OUTLINE_TOKENS = 500;
/** The session attaches these itself. */
const IMAGE = new RegExp(`${PICTURE_EXTENSION.source}$`, "i");

export interface Mentionable {
  agents: readonly Agent[];
  skills: readonly Skill[];
  commands: readonly SlashCommand[];
  /** An MCP server's resource, written `server:name` or `server:uri`. Undefined when there is no such server. */
  readResource?(mention: string): Promise<Attachment | undefined>;
  guidesFor: Extensions["guidesFor"];
  cwd: string;
  host: Pick<ExtensionHost, "readMention" | "viewMention">;
  /** The tokens that mentioned files may take together. Code beyond that comes as an outline. */
  findRoom(): Promise<number>;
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
  let room = mentions.size > 0 ? await known.findRoom() : 0;
  for (const mention of [...mentions].slice(0, MAX_MENTIONS)) {
    try {
      const trimmed = mention.replace(AFTER_NAME, "");
      const find = (name: string) => attach(name, known, room);
      const found = (await find(trimmed)) ?? (trimmed === mention ? undefined : await find(mention));
      if (!found || attachments.has(found.name)) continue;
      const { name, text, path = name } = found;
      for (const each of [...(await known.guidesFor(path)), { name, text }]) attachments.set(each.name, each);
      room -= estimateTokens(text, room);
    } catch (error) {
      known.notify("warning", `@${oneLine(mention)} was not attached: ${oneLine(messageOf(error), 200)}`);
    }
  }
  return [...attachments.values()];
}

/** `path` is the file of an attachment that is only a part of it. */
type Found = (Attachment & { path?: string }) | undefined;

async function attach(name: string, known: Mentionable, room: number): Promise<Found> {
  const skill = findNamed(known.skills, name);
  if (skill) return { name: `skill ${skill.name}`, text: skillText(skill, known.cwd) };
  return (
    (await known.readResource?.(name)) ??
    (await attachFile(name, known, room)) ??
    attachPart(name, known, room)
  );
}

async function attachFile(name: string, { cwd, host }: Mentionable, room: number): Promise<Found> {
  const path = fileNamed(name, cwd);
  const file = path === undefined ? undefined : await host.readMention(path);
  if (!file || fits(file.text, room)) return file;
  const view = await host.viewMention({ path: file.name }, Math.max(room, LEAST_OUTLINE_TOKENS));
  return view?.isOutline ? { name: `outline of ${file.name}`, text: view.text, path: file.name } : file;
}

async function attachPart(mention: string, { cwd, host }: Mentionable, room: number): Promise<Found> {
  const [, name, first, last, symbol] = PART.exec(mention) ?? [];
  const path = name && fileNamed(name, cwd);
  if (!path) return undefined;
  const ends = last
    ? [Number(first), Number(last)]
    : [Number(first) - NEARBY_LINES, Number(first) + NEARBY_LINES];
  const [start, end] = [Math.max(1, Math.min(...ends)), Math.max(1, ...ends)];
  const part: FilePart = symbol ? { path, symbol } : { path, offset: start, limit: end - start + 1 };
  const view = await host.viewMention(part, Math.max(room, LEAST_OUTLINE_TOKENS));
  return view && { name: `${view.name}:${symbol ?? `${start}-${end}`}`, text: view.text, path: view.name };
}

function fileNamed(name: string, cwd: string): string | undefined {
  if (IMAGE.test(name.replace(AFTER_NAME, ""))) return undefined;
  const path = resolve(cwd, name);
  if (!isInside(cwd, path)) return name;
  const real = lookAlike(path);
  // A folder's name tells the model enough as it stands.
  return real && statSync(real).isFile() ? relative(cwd, real) : undefined;
}
