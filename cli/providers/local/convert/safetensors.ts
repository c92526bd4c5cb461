// Reads a safetensors file: the length of a JSON header, that header, then each tensor's bytes.
import type { FileHandle } from "node:fs/promises";
import * as z from "zod/mini";
import { tryParseObject } from "../../../../shared/json.ts";
import { countWeights } from "./gguf-header.ts";
import { HALVES } from "./quantize.ts";

/** The format's own limit. */
const MOST_HEADER_BYTES = 100e6;
const WIDTHS = { BF16: 2, F16: 2, F32: 4 };
/** Each bfloat16 by its bits, which are the upper half of a float's. */
const BRAIN_FLOATS = new Float32Array(Uint32Array.from({ length: 2 ** 16 }, (_, bits) => bits << 16).buffer);

const entrySchema = z.object({
  dtype: z.enum(["BF16", "F16", "F32"]),
  shape: z.array(z.int()),
  data_offsets: z.tuple([z.int(), z.int()]),
});

export interface StoredTensor {
  shape: number[];
  /** `count` weights, from the one numbered `first`. */
  read(first: number, count: number): Promise<Float32Array>;
}

/** The tensors that hold plain floating-point numbers and lie within the file, by name. */
export async function readSafetensors(file: FileHandle): Promise<Map<string, StoredTensor>> {
  const bytesAt = async (position: number, length: number) =>
    (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
  const { size } = await file.stat();
  const headerBytes = Number((await bytesAt(0, 8)).readBigUInt64LE());
  const header = headerBytes <= MOST_HEADER_BYTES && tryParseObject(String(await bytesAt(8, headerBytes)));

  const tensors = new Map<string, StoredTensor>();
  for (const [name, json] of Object.entries(header || {})) {
    const { data: entry } = entrySchema.safeParse(json);
    if (!entry) continue;
    const width = WIDTHS[entry.dtype];
    const start = 8 + headerBytes + entry.data_offsets[0];
    if (start + countWeights(entry) * width > size) continue;
    const read = async (first: number, count: number) =>
      toFloats((await bytesAt(start + first * width, count * width)).buffer, entry.dtype);
    tensors.set(name, { shape: entry.shape, read });
  }
  return tensors;
}

function toFloats(bytes: ArrayBuffer, dtype: keyof typeof WIDTHS): Float32Array {
  if (dtype === "F32") return new Float32Array(bytes);
  const stored = new Uint16Array(bytes);
  const floats = new Float32Array(stored.length);
  const meanings = dtype === "F16" ? HALVES : BRAIN_FLOATS;
  for (let i = 0; i < stored.length; i++) floats[i] = meanings[stored[i] as number] as number;
  return floats;
}
