import { type GGUFTypedMetadata, GGUFValueType, serializeGgufMetadata } from "@huggingface/gguf";
import type { BlockFormat } from "./quantize.ts";

const ALIGNMENT = 32;

type Entry = GGUFTypedMetadata[string];
export type Metadata = Record<string, Entry>;

export const text = (value: string): Entry => ({ value, type: GGUFValueType.STRING });
export const whole = (value: number): Entry => ({ value, type: GGUFValueType.UINT32 });
export const float = (value: number): Entry => ({ value, type: GGUFValueType.FLOAT32 });
export const flag = (value: boolean): Entry => ({ value, type: GGUFValueType.BOOL });
export const list = (value: string[] | number[]): Entry => ({
  value,
  type: GGUFValueType.ARRAY,
  subType: typeof value[0] === "number" ? GGUFValueType.INT32 : GGUFValueType.STRING,
});

export interface Tensor {
  name: string;
  /** Its name in the checkpoint. */
  source: string;
  /** Rows then columns, as the checkpoint has it. A vector has only columns. */
  shape: number[];
  format: BlockFormat;
  /** The rows of one attention head, in a matrix whose rows llama.cpp wants in another order. */
  headRows?: number;
}

/** A tensor with the place of its data in the file. */
export type PlacedTensor = Tensor & { position: number };

export interface GgufPlan {
  header: Uint8Array;
  tensors: PlacedTensor[];
  size: number;
}

export function countWeights({ shape }: { shape: number[] }): number {
  return shape.reduce((product, length) => product * length, 1);
}

/** Every tensor's place is known before any is read, so they can be written in whatever order they arrive. */
export function planGguf(metadata: Metadata, tensors: Tensor[]): GgufPlan {
  const counts = {
    version: { value: 3, type: GGUFValueType.UINT32 },
    tensor_count: { value: BigInt(tensors.length), type: GGUFValueType.UINT64 },
    kv_count: { value: BigInt(Object.keys(metadata).length), type: GGUFValueType.UINT64 },
  } as const;
  // The library writes no list of tensors, and that must follow the metadata with no padding.
  const parts = [serializeGgufMetadata({ ...metadata, ...counts }, { alignment: 1 })];
  let dataSize = 0;
  const offsets = tensors.map((tensor) => {
    const { name, shape, format } = tensor;
    const offset = dataSize;
    parts.push(uint64(name.length), Buffer.from(name), uint32(shape.length));
    parts.push(...shape.map(uint64).reverse(), uint32(format.type), uint64(offset));
    dataSize += aligned((countWeights(tensor) / format.weights) * format.bytes);
    return { tensor, offset };
  });
  const header = Buffer.concat(parts);
  const dataStart = aligned(header.length);
  return {
    header,
    tensors: offsets.map(({ tensor, offset }) => ({ ...tensor, position: dataStart + offset })),
    size: dataStart + dataSize,
  };
}

function aligned(size: number): number {
  return Math.ceil(size / ALIGNMENT) * ALIGNMENT;
}

function uint32(value: number): Uint8Array {
  return new Uint8Array(Uint32Array.of(value).buffer);
}

function uint64(value: number): Uint8Array {
  return new Uint8Array(BigUint64Array.of(BigInt(value)).buffer);
}
