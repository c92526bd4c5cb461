import { Zip, ZipDeflate } from "fflate";
import { sha256 } from "../../../../shared/files/save.ts";
import { encode } from "../../../../shared/files/text.ts";
import { exportEvents } from "../../../../shared/history/export.ts";
import { redact } from "../../../../shared/secrets.ts";
import type { Work } from "./work.ts";

const nameOf = ({ id }: Work, extension: string) => `polycode-${id.slice(0, 8)}.${extension}`;

export function download(path: string, parts: BlobPart[]): void {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: path.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function downloadFiles(work: Work): void {
  const parts: BlobPart[] = [];
  const zip = new Zip((_error, part) => parts.push(part.slice()));
  for (const [path, bytes] of work.files) {
    const file = new ZipDeflate(path);
    zip.add(file);
    file.push(bytes, true);
  }
  zip.end();
  download(nameOf(work, "zip"), parts);
}

export async function downloadSession(work: Work): Promise<void> {
  const text = await exportEvents(work.id, work.entries, { sha256: (row) => sha256(encode(row)), redact });
  download(nameOf(work, "jsonl"), [text]);
}
