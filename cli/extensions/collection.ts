import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { oneLine } from "../../shared/terminal-text.ts";
import { type Markdown, parseMarkdown } from "./front-matter.ts";
import { child, labelOf, orSkip, type Reading, readSource, type Source } from "./sources.ts";

const MAX_ENTRIES = 5000;
const MAX_DEPTH = 4;
const MAX_NAME_LENGTH = 64;
const MARKDOWN = /\.md$/i;

/** One skill, memory, agent, task or command, as its file has it. */
export interface Entry extends Markdown {
  /** What it is called by: its `id`, or else the name of its folder or file. */
  name: string;
  file: Source;
  /** Its own folder, unless it is a lone file. */
  folder?: Source;
}

export interface Kind<Item> {
  /** The names that its folder in `.agents/` has had. */
  folders: string[];
  /** The file to read in an entry's own folder. One named after the folder will do as well. */
  fileName?: string;
  /** Any other folder is a group, whose entries are named `group:entry`. */
  grouped?: boolean;
  /** Throws the reason why the entry cannot be used. */
  read(entry: Entry, reading: Reading): Item;
}

/** Every enabled entry of a kind. The project's entry replaces, or switches off, the home entry of that name. */
export async function readCollection<Item>(
  kind: Kind<Item>,
  roots: readonly Source[],
  reading: Reading,
): Promise<Item[]> {
  const found = new Map<string, { file: Source; item?: Item }>();
  const label = (source: Source) => oneLine(labelOf(source, reading.config), 200);
  for (const place of await findEntries(kind, roots, reading)) {
    await orSkip(place.file, reading, async () => {
      const { fields, body } = await parseMarkdown(readSource(place.file));
      const name = callable(fields.word("id") ?? place.name);
      const enabled = fields.flag("enabled") ?? true;
      const item = enabled ? kind.read({ ...place, name, fields, body }, reading) : undefined;
      const earlier = found.get(name.toLowerCase());
      if (earlier?.item && enabled)
        reading.notify("warning", `${label(place.file)} replaces ${label(earlier.file)}.`);
      found.set(name.toLowerCase(), { file: place.file, item });
    });
  }
  return [...found.values()].flatMap(({ item }) => item ?? []);
}

export function findNamed<Item extends { name: string }>(
  items: readonly Item[],
  name: string,
): Item | undefined {
  return items.find((item) => item.name.toLowerCase() === name.toLowerCase());
}

/** A name that can follow `@` or `/`. */
export function callable(name: string): string {
  return name.replace(/[^\p{L}\p{M}\p{N}_.:-]+/gu, "-").slice(0, MAX_NAME_LENGTH);
}

type Found = Pick<Entry, "name" | "file" | "folder">;

async function findEntries(
  kind: Kind<unknown>,
  roots: readonly Source[],
  reading: Reading,
): Promise<Found[]> {
  const places: Found[] = [];
  let seen = 0;

  async function visit(folder: Source, groups: string[]): Promise<void> {
    if (groups.length > MAX_DEPTH) throw new Error(`it is more than ${MAX_DEPTH} folders deep`);
    const names = readdirSync(folder.path).filter((name) => !/^\.|^readme\.md$/i.test(name));
    seen += names.length;
    if (seen > MAX_ENTRIES) throw new Error(`there are more than ${MAX_ENTRIES} entries`);
    for (const name of names.sort()) {
      const source = { ...folder, path: join(folder.path, name) };
      if (seen <= MAX_ENTRIES) await orSkip(source, reading, () => add(source, [...groups, name]));
    }
  }

  async function add(source: Source, names: string[]): Promise<void> {
    const name = names.join(":");
    if (!statSync(source.path).isDirectory()) {
      if (MARKDOWN.test(name)) places.push({ name: name.replace(MARKDOWN, ""), file: source });
      return;
    }
    const file = kind.fileName && (child(source, kind.fileName) ?? child(source, `${names.at(-1)}.md`));
    if (file) places.push({ name, file, folder: source });
    else if (kind.grouped) await visit(source, names);
    else throw new Error(`it holds no ${kind.fileName}`);
  }

  for (const folder of roots.flatMap((root) => kind.folders.flatMap((name) => child(root, name) ?? [])))
    await orSkip(folder, reading, () => visit(folder, []));
  return places;
}
