// What an editor hands over: the blocks of a prompt, and the text of its buffers.
import { isUtf8 } from "node:buffer";
import { dirname, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type * as acp from "@agentclientprotocol/sdk";
import type { Attachment } from "../../../shared/agent/events.ts";
import { UsageError } from "../../../shared/errors.ts";
import { FileChanged, type Workspace } from "../../../shared/files/workspace.ts";
import type { Image } from "../../../shared/models/model.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import type { Session } from "../../session/session.ts";
import { followLinks, isInside } from "../../system/file-tree.ts";
import { makeFolder } from "../../system/files.ts";
import { imageOf } from "../../tools/describe-image.ts";
import { sameBytes } from "../../workspace/disk.ts";
import type { Editor, Shown } from "./view.ts";

/** A linked file becomes a mention, and an embedded one an attachment. The rules on reading hold for both. */
export function readPrompt(blocks: acp.ContentBlock[], session: Session, warn: (text: string) => void) {
  const { cwd } = session.config;
  const attachments: Attachment[] = [];
  const images: Image[] = [];

  function locate(uri: string): { name: string; path?: string } {
    if (!uri.startsWith("file:///")) return { name: uri };
    const path = followLinks(fileURLToPath(uri));
    const name = isInside(cwd, path) ? relative(cwd, path).replaceAll("\\", "/") || "." : path;
    return { name, path };
  }

  function wordsFor(block: acp.ContentBlock): string {
    if (block.type === "text") return block.text;
    if (block.type === "audio") throw new UsageError("polycode cannot listen to audio. Send it as text.");
    if (block.type === "image") {
      images.push(imageOf("The image", Buffer.from(block.data, "base64")));
      return "";
    }
    const { uri } = block.type === "resource" ? block.resource : block;
    const { name, path } = locate(uri);
    if (block.type === "resource_link") return path && isInside(cwd, path) ? `@"${name}"` : name;

    const { resource } = block;
    const range = path ? new URL(uri).hash : "";
    if (path && !session.canRead(path)) warn(`${oneLine(name)} was not attached: a rule forbids reading it.`);
    else if ("text" in resource) attachments.push({ name: name + range, text: resource.text });
    else if (resource.mimeType?.startsWith("image/"))
      images.push(imageOf(oneLine(name), Buffer.from(resource.blob, "base64")));
    else warn(`${oneLine(name)} was not attached: it is neither text nor an image.`);
    return name + range;
  }

  const pieces = blocks.map(wordsFor).filter(Boolean);
  const spaced = pieces.map((piece, at) =>
    /\S$/.test(pieces[at - 1]?.slice(-1) ?? "") && /^\S/.test(piece) ? ` ${piece}` : piece,
  );
  const text = spaced.join("").trim() || (images.length > 0 ? "Look at this image." : "");
  if (!text) throw new UsageError("The prompt is empty.");
  return { text, attachments, images };
}

const isText = (bytes: Uint8Array) => isUtf8(bytes) && !bytes.includes(0);

/** The working folder as the editor has it, unsaved changes included. What is not text stays with the disk. */
export function editorFiles(
  disk: Workspace,
  { client, abilities }: Editor,
  cwd: string,
  shown: Shown,
): Workspace {
  const { readTextFile, writeTextFile } = abilities.fs ?? {};
  // Under the editor's name for the folder, which may be a link, since that is how it knows its buffers.
  const locate = async (path: string) => ({
    sessionId: shown.session.id,
    path: resolve(cwd, await disk.resolve(path)),
  });
  const untilCancelled = (): acp.SendRequestOptions => ({
    cancellationSignal: shown.signal,
    stopWaitingOnCancel: true,
  });

  async function read(path: string, maxBytes = Number.POSITIVE_INFINITY): Promise<Uint8Array | undefined> {
    const saved = await disk.read(path, maxBytes);
    if (!readTextFile || (saved && (saved.length >= maxBytes || !isText(saved)))) return saved;
    const { signal } = shown;
    // An editor refuses a file that it does not hold, and some call a missing one empty.
    const buffer = await client
      .request<acp.ReadTextFileResponse>("fs/read_text_file", await locate(path), untilCancelled())
      .catch(() => undefined);
    signal.throwIfAborted();
    return buffer && (saved || buffer.content) ? Buffer.from(buffer.content) : saved;
  }

  /** The user may have typed since the read that a change was based on. */
  async function requireUnchanged(path: string, expected: Uint8Array | null | undefined): Promise<void> {
    if (expected !== undefined && !sameBytes((await read(path)) ?? null, expected))
      throw new FileChanged(path);
  }

  if (!readTextFile && !writeTextFile) return disk;
  return {
    ...disk,
    read,
    async write(path, bytes, expected, like) {
      await requireUnchanged(path, expected);
      // An editor cannot give a moved file its mode.
      if (!writeTextFile || !isText(bytes) || like) return disk.write(path, bytes, undefined, like);
      const file = await locate(path);
      makeFolder(dirname(file.path));
      const content = Buffer.from(bytes).toString();
      await client.request("fs/write_text_file", { ...file, content }, untilCancelled());
    },
    async remove(path, expected) {
      await requireUnchanged(path, expected);
      await disk.remove(path);
    },
  };
}
