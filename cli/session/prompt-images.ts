// The image files that a user's own message names: mentioned with `@`, or dragged in as a full path.
import { readFileSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Attachment, Notify } from "../../shared/agent/events.ts";
import { MOST_IMAGES } from "../../shared/agent/prompt/images.ts";
import { messageOf } from "../../shared/errors.ts";
import { PICTURE_EXTENSION } from "../../shared/files/picture.ts";
import type { Image } from "../../shared/models/model.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Paths } from "../config/config.ts";
import { expandHome } from "../config/paths.ts";
import { followLinks, isInside, lookAlike } from "../system/file-tree.ts";
import { checkImageSize, imageOf } from "../tools/describe-image.ts";

/** Code is matched only to be passed over. */
const CODE_OR_END = new RegExp(
  `\`\`\`.*?(?:\`\`\`|$)|\`[^\`\\n]*\`|(${PICTURE_EXTENSION.source})(?![\\w-]|\\.\\w)`,
  "gis",
);
/** Terminals quote a dragged path, escape it or leave its spaces bare, so each possible start is tried. */
const START = /(?<![\w.:~@/\\-])(?:@["']?|(?=\/[^/]|~\/|[a-z]:\\|file:\/\/\/))/gi;
const LONGEST_PATH = 1024;
const MOST_NAMES = 50;
const MOST_STARTS = 5;

type Place = Pick<Paths, "cwd" | "userHome">;

export interface ImageSource {
  config: Place;
  canRead(path: string): boolean;
  /** Whether the route has any model that reads images. */
  sees: boolean;
  notify: Notify;
}

/** The existing files, as absolute paths and each once. */
export function imagesNamedIn(prompt: string, place: Place): string[] {
  const ends = [...prompt.matchAll(CODE_OR_END)].filter(([, extension]) => extension).slice(0, MOST_NAMES);
  const paths = ends.flatMap(({ 0: extension, index }) => {
    const before = prompt.slice(Math.max(0, index - LONGEST_PATH), index);
    const line = before.slice(before.lastIndexOf("\n") + 1) + extension;
    const written = [...line.matchAll(START)].map((start) => line.slice(start.index + start[0].length));
    const spellings = written
      .reverse()
      .slice(0, MOST_STARTS)
      .flatMap((path) => [path, unescaped(path)]);
    return spellings.map((path) => fileAt(path, place)).find(Boolean) ?? [];
  });
  return [...new Set(paths)];
}

const unescaped = (path: string) => path.replaceAll("'\\''", "'").replace(/\\(.)/g, "$1");

function fileAt(written: string, { cwd, userHome }: Place): string | undefined {
  try {
    const path = written.startsWith("file:") ? fileURLToPath(written) : expandHome(written, userHome);
    const found = lookAlike(resolve(cwd, path));
    return found && statSync(found).isFile() ? found : undefined;
  } catch {
    // Words that cannot be a path stay text.
    return undefined;
  }
}

/**
 * Adds the images that a prompt names to those that came with it. The user chose them, so they may lie outside the
 * project, but the read rules hold. One that cannot be sent is reported to both the user and the model.
 */
export function withNamedImages(
  prompt: string,
  given: { images?: Image[]; attachments?: Attachment[] },
  { config, canRead, sees, notify }: ImageSource,
): { images: Image[]; attachments: Attachment[] } {
  const images = [...(given.images ?? [])];
  const attachments = [...(given.attachments ?? [])];
  for (const path of imagesNamedIn(prompt, config)) {
    const name = oneLine(isInside(config.cwd, path) ? relative(config.cwd, path) : path, 300);
    try {
      if (!canRead(path) || !canRead(followLinks(path))) throw new Error("A rule forbids reading it.");
      if (!sees) throw new Error("This route has no model that reads images.");
      if (images.length >= MOST_IMAGES) throw new Error(`A message may hold up to ${MOST_IMAGES} images.`);
      checkImageSize("It", statSync(path).size);
      images.push(imageOf("It", readFileSync(path)));
      attachments.push({ name: `image ${name}`, text: `This is image ${images.length} of the message.` });
    } catch (error) {
      const text = `${name} was not attached. ${messageOf(error)}`;
      notify("warning", text);
      attachments.push({ name: "note on a missing image", text });
    }
  }
  return { images, attachments };
}
