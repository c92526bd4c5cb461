import * as z from "zod/mini";
import { defineTool, type Tool } from "../agent/tool.ts";
import type { Picture } from "../models/model.ts";
import { saveFile } from "./save.ts";
import type { Workspace } from "./workspace.ts";

/** The formats that vision models read and image services make, by how their first bytes read. */
const FORMATS = [
  { mediaType: "image/png", extension: "png", start: /^\x89PNG\r\n/ },
  { mediaType: "image/jpeg", extension: "jpg", start: /^\xff\xd8\xff/ },
  { mediaType: "image/gif", extension: "gif", start: /^GIF8[79]a/ },
  { mediaType: "image/webp", extension: "webp", start: /^RIFF.{4}WEBP/s },
];

export const PICTURE_EXTENSION = /\.(?:png|jpe?g|gif|webp)/;

export function pictureFormat(bytes: Uint8Array): { mediaType: string; extension: string } | undefined {
  const first = String.fromCharCode(...bytes.subarray(0, 12));
  return FORMATS.find(({ start }) => start.test(first));
}

/** Words that ask for a picture without saying what is in it. */
const FILLER = new Set(
  `a an the me us my our i you please can could would want need like to of for with and in on at some that
  generate create make draw paint render design produce give show image picture pic photo`.split(/\s+/),
);
const MAX_WORDS = 5;
const MAX_NAME_CHARS = 48;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|(com|lpt)\d)$/;

function nameFor(prompt: string): string {
  const words = prompt.toLowerCase().match(/[\p{L}\p{M}\p{Nd}]+/gu) ?? [];
  const subject = words.filter((word) => !FILLER.has(word)).slice(0, MAX_WORDS);
  const name = [...subject.join("-")].slice(0, MAX_NAME_CHARS).join("").replace(/-$/, "");
  return name && !WINDOWS_DEVICE.test(name) ? name : "picture";
}

/** A folder or a link of that name takes it as much as a file does. */
async function isTaken(workspace: Workspace, path: string): Promise<boolean> {
  try {
    return (await workspace.resolve(path)) !== path || (await workspace.read(path, 1)) !== undefined;
  } catch {
    return true;
  }
}

const MAX_NAMESAKES = 10_000;

/** A free name taken from the prompt: `cat.png`, or `cat-2.png` if that exists. */
export async function picturePath(workspace: Workspace, prompt: string, extension = "png"): Promise<string> {
  const name = nameFor(prompt);
  for (let number = 1; number <= MAX_NAMESAKES; number++) {
    const path = `${name}${number > 1 ? `-${number}` : ""}.${extension}`;
    if (!(await isTaken(workspace, path))) return path;
  }
  throw new Error(`No name like ${name}.${extension} is free in the working folder.`);
}

/** No model is offered this tool. The agent calls it, so that a picture is judged like any write before it is paid for. */
export function pictureTool(workspace: Workspace, draw: () => Promise<Picture>): Tool {
  return defineTool({
    name: "generate_image",
    description: "Draw a picture and save it.",
    schema: z.object({ prompt: z.string(), path: z.string() }),
    effects: ({ path }) => [{ type: "write", path, requested: true }],
    async run({ prompt, path: expected }, { amend }) {
      const { bytes, madeBy } = await draw();
      const format = pictureFormat(bytes);
      if (!format)
        throw new Error("The image service sent something that is not a PNG, JPEG, GIF or WebP picture.");
      const path = await picturePath(workspace, prompt, format.extension);
      if (path !== expected) await amend({ prompt, path });
      return { text: `Saved ${path} (made by ${madeBy}).`, change: await saveFile(workspace, path, bytes) };
    },
  });
}
