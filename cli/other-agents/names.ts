import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { PERMISSION_MODES } from "../config/settings.ts";
import { ifExists, readText, writePrivate } from "../system/files.ts";
import { AGENT_NAMES } from "./driver.ts";
import { entries, ifReadable } from "./file-store.ts";
import type { Host } from "./host.ts";
import { parseRecord } from "./records.ts";

/** Safe as a file name and as a word in any shell. */
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}._-]{0,59}$/u;

/** All that polycode keeps of a session: never a message, instructions or the environment. */
export const bindingSchema = z.object({
  name: z.optional(z.string().check(z.regex(NAME))),
  provider: z.enum(AGENT_NAMES),
  cwd: z.string(),
  model: z.optional(z.string()),
  permissionMode: z.optional(z.enum(PERMISSION_MODES)),
  /** Absent while a name is only reserved. */
  sessionId: z.optional(z.string()),
  /** Set once the agent is known to have saved the session. */
  saved: z.optional(z.object({ path: z.optional(z.string()) })),
  updatedAt: z.number(),
});
export type Binding = z.infer<typeof bindingSchema>;

/** Letter case is ignored, as the file systems of macOS and Windows would do anyway. */
export function nameKey(name: string): string {
  if (NAME.test(name)) return `name-${name.normalize().toLowerCase()}`;
  throw new UsageError(
    `"${oneLine(name)}" cannot be a session name. Use up to 60 letters, digits, ".", "_" and "-", starting with a letter or digit.`,
  );
}

const pathOf = ({ sessionsDir }: Host, name: string) => join(sessionsDir, `${nameKey(name)}.json`);
const parse = (text = "") => bindingSchema.safeParse(parseRecord(text)).data;

export function readName(host: Host, name: string): Binding | undefined {
  const path = pathOf(host, name);
  const text = readText(path);
  if (text === undefined) return undefined;
  const binding = parse(text);
  if (!binding) throw new UsageError(`${path} is damaged. Free the name with \`session remove ${name}\`.`);
  return { ...binding, name: binding.name ?? name };
}

export function allNames({ sessionsDir }: Host): Binding[] {
  return entries(sessionsDir, (file) => /^name-.*\.json$/.test(file)).flatMap(
    (path) => parse(ifReadable(() => readText(path))) ?? [],
  );
}

/** Does nothing for a session without a name. */
export function saveName(host: Host, binding: Binding): void {
  if (binding.name) writePrivate(pathOf(host, binding.name), `${JSON.stringify(binding, null, 2)}\n`);
}

/** False when there was no such name. */
export function forgetName(host: Host, name: string): boolean {
  return ifExists(() => rmSync(pathOf(host, name)) ?? true) ?? false;
}

export function unknownName(name: string): UsageError {
  return new UsageError(`No session is named ${name}. \`session list --named\` shows this folder's names.`);
}
