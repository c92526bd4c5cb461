import * as z from "zod/mini";
import { askAboutImage } from "../../shared/agent/prompt/images.ts";
import { defineTool, nonEmpty, type Tool } from "../../shared/agent/tool.ts";
import { pictureFormat } from "../../shared/files/picture.ts";
import { nearMiss } from "../../shared/files/workspace.ts";
import type { Image } from "../../shared/models/model.ts";
import type { ToolHost } from "./host.ts";

/** 5 MB in base64, which every route accepts. */
const MAX_IMAGE_BYTES = 3_750_000;

export function checkImageSize(name: string, bytes: number, maxBytes = MAX_IMAGE_BYTES): void {
  if (bytes > maxBytes)
    throw new Error(
      `${name} is over the limit of ${maxBytes} bytes. Scale it down, crop it or save it as a JPEG.`,
    );
}

/** Throws, naming the fault, when no model would take these bytes. */
export function imageOf(name: string, bytes: Uint8Array, maxBytes = MAX_IMAGE_BYTES): Image {
  const format = pictureFormat(bytes);
  if (!format) throw new Error(`${name} is not a PNG, JPEG, GIF or WebP image. Read an SVG with read_file.`);
  checkImageSize(name, bytes.length, maxBytes);
  return { mediaType: format.mediaType, base64: Buffer.from(bytes).toString("base64") };
}

export function describeImageTool({ workspace, vision: visionModel, limits }: ToolHost): Tool {
  return defineTool({
    name: "describe_image",
    description: "Look at an image file and describe it, or answer a question about it.",
    onlyReads: true,
    isOffered: () => visionModel?.() !== undefined,
    schema: z.object({ path: nonEmpty, question: z.optional(z.string()) }),
    effects: ({ path }) => [{ type: "read", path }],
    async run({ path, question }, { complete }) {
      const maxBytes = Math.min(MAX_IMAGE_BYTES, limits.maxFileBytes);
      const bytes = await workspace.read(path, maxBytes + 1);
      if (!bytes)
        throw new Error(`${path} does not exist. ${nearMiss(workspace, path) ?? "Find files with glob."}`);
      const image = imageOf(path, bytes, maxBytes);
      const vision = visionModel?.();
      if (!vision)
        throw new Error(
          "This route has no model that reads images. The user can add a key with `polycode login`.",
        );

      const reply = await complete(
        askAboutImage(image, question?.trim() || "Describe this image.", vision),
        vision,
      );
      if (!reply.text.trim()) throw new Error("The vision model gave no answer. Try a narrower question.");
      return { text: reply.text.trim() };
    },
  });
}
