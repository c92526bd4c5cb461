import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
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
  /** Entries in any other folder are named `folder:entry`. Without this, such a folder only sorts them. */
  grouped?: boolean;
  /** Claude Code keeps this kind too, in `.claude/`. */
  inClaude?: boolean;
  /** Throws the reason why the entry cannot be used. */
  read(entry: Entry, reading: Reading): Item;
}

/** Every enabled entry of a kind. The project's entry replaces, or switches off, the home entry of that name. */
export async function readCollection<Item>(
  kind: Kind<Item>,
  roots: readonly Source[],
  reading: Reading,
): Promise<Item[]> {
  const found = new Map<string, { file: Source; text: string; item?: Item }>();
  const label = (source: Source) => oneLine(labelOf(source, reading.config), 200);
  for (const place of await findEntries(kind, roots, reading)) {
    await orSkip(place.file, reading, async () => {
      const text = readSource(place.file);
      const { fields, body } = await parseMarkdown(text);
      const ownName = place.file.fromClaude && !kind.grouped ? fields.word("name") : undefined;
      const name = callable(fields.word("id") ?? ownName ?? place.name);
      const enabled = fields.flag("enabled") ?? true;
      const item = enabled ? kind.read({ ...place, name, fields, body }, reading) : undefined;
      const earlier = found.get(name.toLowerCase());
      if (earlier?.item && enabled && earlier.text !== text)
        reading.notify("warning", `${label(place.file)} replaces ${label(earlier.file)}.`);
      found.set(name.toLowerCase(), { file: place.file, text, item });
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
    const names = namesIn(folder);
    seen += names.length;
    if (seen > MAX_ENTRIES) throw new Error(`there are more than ${MAX_ENTRIES} entries`);
    for (const name of names.sort()) {
      const source = { ...folder, path: join(folder.path, name) };
      if (seen <= MAX_ENTRIES) await orSkip(source, reading, () => add(source, [...groups, name]));
    }
  }

  async function add(source: Source, names: string[]): Promise<void> {
    const name = (kind.grouped ? names : names.slice(-1)).join(":");
    if (!statSync(source.path).isDirectory()) {
      if (MARKDOWN.test(name)) places.push({ name: name.replace(MARKDOWN, ""), file: source });
      return;
    }
    const file = kind.fileName && (child(source, kind.fileName) ?? namesakeIn(source, kind));
    if (file) return void places.push({ name, file, folder: source });
    const before = places.length;
    await visit(source, names);
    if (places.length === before && !kind.grouped) throw new Error(`it holds no ${kind.fileName}`);
  }

  const folders = roots
    .filter(({ fromClaude }) => kind.inClaude || !fromClaude)
    .flatMap((root) => kind.folders.flatMap((name) => child(root, name) ?? []));
  for (const folder of folders) await orSkip(folder, reading, () => visit(folder, []));
  return places;
}

function namesIn(folder: Source): string[] {
  return readdirSync(folder.path).filter((name) => !/^\.|^readme\.md$/i.test(name));
}

/** `design/design.md` is its folder's entry, unless the folder is a category with other entries beside it. */
function namesakeIn(folder: Source, { grouped }: Kind<unknown>): Source | undefined {
  const namesake = child(folder, `${basename(folder.path)}.md`);
  if (!namesake || grouped) return namesake;
  const others = namesIn(folder).map((name) => ({ ...folder, path: join(folder.path, name) }));
  const isEntry = (other: Source) =>
    MARKDOWN.test(other.path) &&
    other.path !== namesake.path &&
    statSync(other.path, { throwIfNoEntry: false })?.isFile() &&
    readFileSync(other.path).includes("\ndescription:");
  return others.some(isEntry) ? undefined : namesake;
}
