// Packs weights into the block formats that llama.cpp reads.
import { GGMLQuantizationType } from "@huggingface/gguf";

export interface BlockFormat {
  type: GGMLQuantizationType;
  /** The weights in a block, and the bytes that it takes. */
  weights: number;
  bytes: number;
  /** Packs the block that starts at `values[from]` into `out` at `to`. */
  pack(values: Float32Array, from: number, out: DataView, to: number): void;
}

export function quantize(values: Float32Array, { weights, bytes, pack }: BlockFormat): Uint8Array {
  const blocks = values.length / weights;
  const out = new DataView(new ArrayBuffer(blocks * bytes));
  for (let block = 0; block < blocks; block++) pack(values, block * weights, out, block * bytes);
  return new Uint8Array(out.buffer);
}

/** Each half-precision number by its bits, since Node 20 has no such type. */
export const HALVES = Float32Array.from({ length: 2 ** 16 }, (_, bits) => {
  const exponent = (bits >> 10) & 31;
  const digits = (bits & 1023) + (exponent > 0 ? 1024 : 0);
  return (bits >> 15 ? -digits : digits) * 2 ** (Math.max(exponent, 1) - 25);
});
const LARGEST_HALF = 0x7bff;

/** One block's working space, shared because there are millions of blocks. */
const levels = new Float32Array(256);
const scales = new Float32Array(16);
const offsets = new Float32Array(8);
const importances = new Float32Array(32);

const at = (array: Float32Array, index: number) => array[index] as number;
const inverse = (value: number) => (value === 0 ? 0 : 1 / value);

/** The whole number from 0 to `most` that is nearest to `value`. With `Math`, converting takes half as long again. */
function nearest(value: number, most: number): number {
  const level = (value + 0.5) | 0;
  if (level < 0) return 0;
  if (level > most) return most;
  return level;
}

/** The value that is furthest from zero, with its sign. */
function extremeOf(values: Float32Array, from: number, count: number): number {
  let extreme = 0;
  for (let i = from; i < from + count; i++)
    if (Math.abs(at(values, i)) > Math.abs(extreme)) extreme = at(values, i);
  return extreme;
}

/** Stores a half-precision number, and returns what a reader will find. */
function putHalf(out: DataView, to: number, value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(Math.abs(value))));
  const magnitude = ((exponent + 14) << 10) + Math.round(Math.abs(value) * 2 ** (10 - exponent));
  const bits = Math.min(magnitude, LARGEST_HALF) | (value < 0 ? 0x8000 : 0);
  out.setUint16(to, bits, true);
  return at(HALVES, bits);
}

export const F32: BlockFormat = {
  type: GGMLQuantizationType.F32,
  weights: 1,
  bytes: 4,
  pack: (values, from, out, to) => out.setFloat32(to, at(values, from), true),
};

/** A scale, then 32 signed bytes. */
export const Q8_0: BlockFormat = {
  type: GGMLQuantizationType.Q8_0,
  weights: 32,
  bytes: 34,
  pack(values, from, out, to) {
    const perUnit = inverse(putHalf(out, to, Math.abs(extremeOf(values, from, 32)) / 127));
    for (let i = 0; i < 32; i++)
      out.setInt8(to + 2 + i, nearest(at(values, from + i) * perUnit + 127, 254) - 127);
  },
};

/** Eight groups of 32 four-bit levels. A weight is `level * scale - offset`, with six bits for each of a group's two. */
export const Q4_K: BlockFormat = {
  type: GGMLQuantizationType.Q4_K,
  weights: 256,
  bytes: 144,
  pack(values, from, out, to) {
    for (let group = 0; group < 8; group++) fitScaleAndOffset(values, from + 32 * group, group);
    const scaleUnit = putHalf(out, to, extremeOf(scales, 0, 8) / 63);
    const offsetUnit = putHalf(out, to + 2, extremeOf(offsets, 0, 8) / 63);
    for (let group = 0; group < 8; group++) {
      const scale = nearest(at(scales, group) * inverse(scaleUnit), 63);
      const offset = nearest(at(offsets, group) * inverse(offsetUnit), 63);
      const place = to + 4 + group;
      if (group < 4) {
        out.setUint8(place, scale);
        out.setUint8(place + 4, offset);
      } else {
        // The last four groups borrow the two spare bits in the bytes of the first four.
        out.setUint8(place + 4, (scale & 15) | ((offset & 15) << 4));
        out.setUint8(place - 4, out.getUint8(place - 4) | ((scale >> 4) << 6));
        out.setUint8(place, out.getUint8(place) | ((offset >> 4) << 6));
      }
      const perStep = inverse(scale * scaleUnit);
      for (let i = 32 * group; i < 32 * group + 32; i++)
        levels[i] = nearest((at(values, from + i) + offset * offsetUnit) * perStep, 15);
    }
    // A byte holds one level each from two neighbouring groups.
    for (let byte = 0; byte < 128; byte++) {
      const low = byte + (byte & ~31);
      out.setUint8(to + 16 + byte, at(levels, low) | (at(levels, low + 32) << 4));
    }
  },
};

/** Sixteen groups of 16 six-bit levels. A weight is `(level - 32) * scale`, with a signed byte for a group's scale. */
export const Q6_K: BlockFormat = {
  type: GGMLQuantizationType.Q6_K,
  weights: 256,
  bytes: 210,
  pack(values, from, out, to) {
    for (let group = 0; group < 16; group++) scales[group] = fitScale(values, from + 16 * group);
    const unit = putHalf(out, to + 208, extremeOf(scales, 0, 16) / -128);
    for (let group = 0; group < 16; group++) {
      const scale = nearest(at(scales, group) * inverse(unit) + 128, 255) - 128;
      out.setInt8(to + 192 + group, scale);
      const perStep = inverse(scale * unit);
      for (let i = 16 * group; i < 16 * group + 16; i++)
        levels[i] = nearest(at(values, from + i) * perStep + 32, 63);
    }
    // Each half of the block has 64 bytes of low four bits, and further on 32 bytes of high two bits.
    for (let half = 0; half < 2; half++) {
      const first = 128 * half;
      for (let i = 0; i < 64; i++)
        out.setUint8(to + 64 * half + i, (at(levels, first + i) & 15) | (at(levels, first + i + 64) << 4));
      for (let i = 0; i < 32; i++) {
        let high = 0;
        for (let quarter = 0; quarter < 4; quarter++)
          high |= (at(levels, first + i + 32 * quarter) >> 4) << (2 * quarter);
        out.setUint8(to + 128 + 32 * half + i, high);
      }
    }
  },
};

/** How many steps a group's range is tried at. The formats have 15 and 32, and a little more or less often fits better. */
const Q4_STEPS = Float32Array.of(14.3, 14.8, 15.2, 15.7);
const Q6_STEPS = Float32Array.of(31.2, 31.6, 32, 32.4);

/** Rounds 32 weights in a few ways, fits a line to each by least squares, and keeps the best. Large weights count more. */
function fitScaleAndOffset(values: Float32Array, from: number, group: number): void {
  let least = 0;
  let most = at(values, from);
  let squares = 0;
  for (let i = 0; i < 32; i++) {
    const value = at(values, from + i);
    if (value < least) least = value;
    if (value > most) most = value;
    squares += value * value;
  }
  const typical = Math.sqrt(squares / 32);
  let total = 0;
  let sumValue = 0;
  for (let i = 0; i < 32; i++) {
    const importance = typical + Math.abs(at(values, from + i));
    importances[i] = importance;
    total += importance;
    sumValue += importance * at(values, from + i);
  }

  scales[group] = (most - least) / 15;
  offsets[group] = -least;
  let bestExplained = 0;
  for (let trial = 0; trial < 2 * Q4_STEPS.length; trial++) {
    const perStep = at(Q4_STEPS, trial >> 1) * inverse(most - least);
    // The least weight lands on the first level, or the greatest on the last.
    const shift = trial % 2 ? 15 - most * perStep : -least * perStep;
    let sumLevel = 0;
    let sumLevelSquared = 0;
    let sumProduct = 0;
    for (let i = 0; i < 32; i++) {
      const value = at(values, from + i);
      const level = nearest(value * perStep + shift, 15);
      const weighted = at(importances, i) * level;
      sumLevel += weighted;
      sumLevelSquared += weighted * level;
      sumProduct += weighted * value;
    }
    const spread = total * sumLevelSquared - sumLevel * sumLevel;
    if (spread <= 0) continue;
    // The format cannot store an offset below zero.
    const offset = Math.max(0, (sumLevel * sumProduct - sumLevelSquared * sumValue) / spread);
    const scale = (sumProduct + offset * sumLevel) / sumLevelSquared;
    const explained = scale * sumProduct - offset * sumValue;
    if (explained > bestExplained) {
      bestExplained = explained;
      scales[group] = scale;
      offsets[group] = offset;
    }
  }
}

/** The same search for 16 weights and a line through zero. The extreme weight gets the longer, negative side. */
function fitScale(values: Float32Array, from: number): number {
  const perExtreme = -inverse(extremeOf(values, from, 16));
  let best = 0;
  let bestExplained = 0;
  for (let trial = 0; trial < Q6_STEPS.length; trial++) {
    const perStep = at(Q6_STEPS, trial) * perExtreme;
    let sumLevelSquared = 0;
    let sumProduct = 0;
    for (let i = from; i < from + 16; i++) {
      const value = at(values, i);
      const level = nearest(value * perStep + 32, 63) - 32;
      const weighted = value * value * level;
      sumLevelSquared += weighted * level;
      sumProduct += weighted * value;
    }
    const scale = sumProduct * inverse(sumLevelSquared);
    if (scale * sumProduct > bestExplained) {
      bestExplained = scale * sumProduct;
      best = scale;
    }
  }
  return best;
}
