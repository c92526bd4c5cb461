import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { oneLine } from "../../shared/terminal-text.ts";
import { type Markdown, parseMarkdown } from "./front-matter.ts";
import { child } from "./layout.ts";
import { labelOf, orSkip, type Reading, readSource, type Source } from "./source.ts";

const MAX_ENTRIES = 5000;
const MAX_NAME_LENGTH = 64;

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
  fileName: string;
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
  for (const place of await placesOf(kind, roots, reading)) {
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

type Place = Pick<Entry, "name" | "file" | "folder">;

async function placesOf(kind: Kind<unknown>, roots: readonly Source[], reading: Reading): Promise<Place[]> {
  const places: Place[] = [];
  for (const root of roots) {
    for (const parent of kind.folders.flatMap((name) => child(root, name) ?? [])) {
      for (const source of (await orSkip(parent, reading, () => visibleIn(parent))) ?? []) {
        const place = await orSkip(source, reading, () => placeAt(source, kind.fileName));
        if (place) places.push(place);
      }
    }
  }
  return places;
}

function visibleIn(folder: Source): Source[] {
  const names = readdirSync(folder.path).filter((name) => !/^\.|^readme\.md$/i.test(name));
  if (names.length > MAX_ENTRIES) throw new Error(`it holds more than ${MAX_ENTRIES} entries`);
  return names.sort().map((name) => ({ ...folder, path: join(folder.path, name) }));
}

function placeAt(source: Source, fileName: string): Place | undefined {
  const name = basename(source.path);
  if (!statSync(source.path).isDirectory())
    return /\.md$/i.test(name) ? { name: name.slice(0, -".md".length), file: source } : undefined;
  const file = child(source, fileName) ?? child(source, `${name}.md`);
  if (!file) throw new Error(`it holds no ${fileName} or ${name}.md`);
  return { name, file, folder: source };
}
