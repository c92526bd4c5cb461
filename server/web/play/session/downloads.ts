import { Zip, ZipDeflate } from "fflate";
import { sha256 } from "../../../../shared/files/save.ts";
import { encode } from "../../../../shared/files/text.ts";
import { exportEvents } from "../../../../shared/history/export.ts";
import { redact } from "../../../../shared/secrets.ts";
import type { Work } from "./saved.ts";

function download({ id }: Work, extension: string, parts: BlobPart[]): void {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  const name = `polycode-${id.slice(0, 8)}.${extension}`;
  Object.assign(document.createElement("a"), { href, download: name }).click();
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
  download(work, "zip", parts);
}

export async function downloadSession(work: Work): Promise<void> {
  const text = await exportEvents(work.id, work.entries, { sha256: (row) => sha256(encode(row)), redact });
  download(work, "jsonl", [text]);
}
