// Reads GGUF's block formats as llama.cpp does, apart from the code that writes them.
import { GGMLQuantizationType } from "@huggingface/gguf";

function half(block: Buffer, at) {
  const bits = block.readUInt16LE(at);
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

function q4(block: Buffer, i) {
  const group = i >> 5;
  const sixBits = (low, shift) =>
    group < 4
      ? block[low + group] & 63
      : ((block[8 + group] >> shift) & 15) | ((block[low + group - 4] >> 6) << 4);
  const level = (block[16 + 32 * (group >> 1) + (i % 32)] >> (4 * (group % 2))) & 15;
  return half(block, 0) * sixBits(4, 0) * level - half(block, 2) * sixBits(8, 4);
}

function q6(block: Buffer, i) {
  const [part, quarter] = [i >> 7, (i >> 5) % 4];
  const low = (block[64 * part + (i % 64)] >> (quarter < 2 ? 0 : 4)) & 15;
  const high = (block[128 + 32 * part + (i % 32)] >> (2 * quarter)) & 3;
  return half(block, 208) * block.readInt8(192 + (i >> 4)) * (low + 16 * high - 32);
}

const FORMATS = {
  [GGMLQuantizationType.F32]: [1, 4, (block) => block.readFloatLE(0)],
  [GGMLQuantizationType.Q8_0]: [32, 34, (block, i) => half(block, 0) * block.readInt8(2 + i)],
  [GGMLQuantizationType.Q4_K]: [256, 144, q4],
  [GGMLQuantizationType.Q6_K]: [256, 210, q6],
};

export function dequantize(bytes: Uint8Array, type, count: number): number[] {
  const [weights, size, read] = FORMATS[type];
  const blocks = Array.from({ length: count / weights }, (_, n) =>
    Buffer.from(bytes.subarray(n * size, (n + 1) * size)),
  );
  return Array.from({ length: count }, (_, i) => read(blocks[Math.floor(i / weights)], i % weights));
}

/** The size of the difference, as a share of the size of `exact`. */
export function relativeError(rounded: ArrayLike<number>, exact: Float32Array | number[]): number {
  let [error, size] = [0, 0];
  for (const [i, value] of exact.entries()) {
    error += (rounded[i] - value) ** 2;
    size += value ** 2;
  }
  return error === 0 ? 0 : Math.sqrt(error / size);
}
