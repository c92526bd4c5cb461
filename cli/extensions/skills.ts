import { existsSync, readdirSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import * as z from "zod/mini";
import { defineTool } from "../../shared/agent/tool.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { isInside } from "../system/file-tree.ts";
import { findNamed, type Kind } from "./collection.ts";
import type { SlashCommand } from "./commands.ts";
import type { ExtensionHost, Named } from "./extensions.ts";
import type { Part } from "./offer.ts";
import { linesFrom, listingPart, offsetSchema, suggest } from "./offer.ts";
import { labelOf, readSource, type Source } from "./sources.ts";

const MAX_FILES_NAMED = 20;

export interface Skill extends Named {
  body: string;
  folder?: Source;
  /** Reached by `@name` alone, and never shown to the model. */
  userOnly: boolean;
  isCommand: boolean;
}

export const SKILLS: Kind<Skill> = {
  folders: ["skills"],
  fileName: "SKILL.md",
  inClaude: true,
  read({ name, fields, body, file, folder }, { config, notify }) {
    const description = fields.text("description");
    if (!description) throw new Error("a skill needs a description in its front matter");
    // Beside an id, a name is a title. Without one, Agent Skills wants it to be the folder's.
    const declared = fields.word("id") ? name : (fields.word("name") ?? name);
    if (declared.toLowerCase().replaceAll(" ", "-") !== name.toLowerCase()) {
      const mismatch = `${labelOf(file, config)} is named "${declared}"`;
      notify("warning", `${oneLine(mismatch, 200)}, unlike its folder. It is loaded as ${name}.`);
    }
    const userOnly = fields.flag("disable-model-invocation") ?? false;
    const isCommand = Boolean(file.fromClaude) && fields.flag("user-invocable") !== false;
    return { name, description, body, folder, userOnly, isCommand };
  },
};

/** Those who come from Claude Code start a skill as `/name`. */
export function skillCommands(skills: readonly Skill[]): SlashCommand[] {
  return skills
    .filter(({ isCommand }) => isCommand)
    .map(({ name, description }) => ({
      name,
      description,
      fill: (typed) => `Use the skill @${name}. ${typed}`.trim(),
    }));
}

/** What the model is given once a skill is in use: its instructions, and where its other files are. */
export function skillText({ body, folder }: Skill, cwd: string): string {
  const others = (folder ? readdirSync(folder.path, { withFileTypes: true }) : [])
    .filter(({ name }) => !/^\.|^skill\.md$/i.test(name))
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
  if (!folder || others.length === 0) return body;
  const where = isInside(cwd, folder.path) ? relative(cwd, folder.path) : folder.path;
  const named = others.length > MAX_FILES_NAMED ? [...others.slice(0, MAX_FILES_NAMED), "…"] : others;
  return `This skill's paths are relative to ${where.replaceAll("\\", "/")}, which holds: ${named.join(" ")}\n\n${body}`;
}

export function skillsPart(all: readonly Skill[], cwd: string, host: ExtensionHost): Part | undefined {
  const skills = all.filter(({ userOnly }) => !userOnly);
  if (skills.length === 0) return undefined;
  const tool = defineTool({
    name: "use_skill",
    description: "Load a skill before a task that it fits, or read one of its files. Skills:",
    effects: () => [],
    schema: z.object({ name: z.string(), file: z.optional(z.string()), offset: offsetSchema }),
    subject: ({ name, file }) => (file ? `${name}/${file}` : name),
    async run({ name, file, offset }) {
      const skill = findNamed(skills, name);
      if (!skill) return { text: await suggest(skills, name) };
      if (file && !/^(\.\/)?skill\.md$/i.test(file))
        return linesFrom(await readSkillFile(skill, file, cwd, host), offset, "use_skill");
      return { ...linesFrom(skillText(skill, cwd), offset, "use_skill"), pinned: (offset ?? 0) <= 1 };
    },
  });
  return listingPart(tool, skills, "skills");
}

/** A home skill lies outside the workspace, where `read_file` cannot go. A project's obeys the read rules. */
async function readSkillFile({ name, folder }: Skill, file: string, cwd: string, host: ExtensionHost) {
  const path = folder && resolve(folder.path, file);
  const missing = new Error(`The skill ${name} has no file ${file}.`);
  if (!folder || !path || !existsSync(path)) throw missing;
  const [root, real] = [realpathSync.native(folder.path), realpathSync.native(path)];
  if (!isInside(root, real) || /(^|[\\/])\./.test(relative(root, real))) throw missing;
  if (folder.scope === "project" && isInside(cwd, real) && !(await host.readMention(relative(cwd, real))))
    throw missing;
  return readSource({ ...folder, path: real });
}
