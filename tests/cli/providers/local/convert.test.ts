import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { basename, join } from "node:path";
import { GGMLQuantizationType, gguf } from "@huggingface/gguf";
import { Template } from "@huggingface/jinja";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { Q4_K, Q6_K, Q8_0, quantize } from "../../../../cli/providers/local/convert/quantize.ts";
import { obtainWeights } from "../../../../cli/providers/local/weights.ts";
import { testConfig } from "../../../support/config.ts";
import { dequantize, relativeError } from "../../../support/dequantize.ts";
import { templateOf } from "../../../support/fake-engine.ts";
import { fakeHub } from "../../../support/fake-hub.ts";

vi.mock("node:fs/promises", async (original) => {
  const fs = await original<typeof import("node:fs/promises")>();
  return { ...fs, statfs: vi.fn(fs.statfs) };
});

const REPOSITORY = "maker/tiny";
const CONFIG = {
  model_type: "smollm3",
  num_hidden_layers: 1,
  hidden_size: 256,
  intermediate_size: 32,
  vocab_size: 6,
  max_position_embeddings: 512,
  num_attention_heads: 8,
  num_key_value_heads: 2,
  head_dim: 4,
  rms_norm_eps: 1e-6,
  rope_theta: 5e6,
  hidden_act: "silu",
  rope_scaling: null,
  tie_word_embeddings: true,
};
const TOKENIZER = {
  added_tokens: [
    { id: 3, content: "<|end|>", special: true },
    { id: 4, content: "<think>", special: false },
  ],
  pre_tokenizer: { pretokenizers: [{ type: "Digits" }, { type: "ByteLevel" }] },
  model: { type: "BPE", vocab: { a: 0, é: 1, aé: 2 }, merges: [["a", "é"]] },
};
/** The checkpoint's name, GGUF's, the shape, and the format that Q4_K_M gives it. */
const TENSORS: [string, string, number[], string][] = [
  ["model.embed_tokens", "token_embd", [6, 256], "Q6_K"],
  ["model.layers.0.input_layernorm", "blk.0.attn_norm", [256], "F32"],
  ["model.layers.0.self_attn.q_proj", "blk.0.attn_q", [32, 256], "Q4_K"],
  ["model.layers.0.self_attn.k_proj", "blk.0.attn_k", [8, 256], "Q4_K"],
  ["model.layers.0.self_attn.v_proj", "blk.0.attn_v", [8, 256], "Q6_K"],
  ["model.layers.0.self_attn.o_proj", "blk.0.attn_output", [256, 32], "Q8_0"],
  ["model.layers.0.post_attention_layernorm", "blk.0.ffn_norm", [256], "F32"],
  ["model.layers.0.mlp.gate_proj", "blk.0.ffn_gate", [32, 256], "Q4_K"],
  ["model.layers.0.mlp.up_proj", "blk.0.ffn_up", [32, 256], "Q4_K"],
  ["model.layers.0.mlp.down_proj", "blk.0.ffn_down", [256, 32], "Q8_0"],
  ["model.norm", "output_norm", [256], "F32"],
];
const MOST_ERROR = { F32: 0, Q8_0: 0.01, Q6_K: 0.025, Q4_K: 0.08 };

/** Bell-shaped, the same for the same name, and exact in every stored type. */
function weightsOf(name, count) {
  const bytes = createHash("shake256", { outputLength: count * 3 })
    .update(name)
    .digest();
  return Float32Array.from(
    { length: count },
    (_, i) => ((bytes[i] + bytes[i + count] + bytes[i + 2 * count] - 383) >> 2) / 1024,
  );
}

const ENCODE = {
  F32: (floats) => floats,
  BF16: (floats) => Uint16Array.from(new Uint32Array(floats.buffer), (bits) => bits >>> 16),
  F16: (floats) =>
    Uint16Array.from(
      new Uint32Array(floats.buffer),
      (bits) => bits && ((bits >>> 31) << 15) | (((bits >>> 13) & 0x3ffff) - (112 << 10)),
    ),
};

function shardOf(tensors, dtype) {
  const header = { __metadata__: { format: "pt" } };
  let end = 0;
  const data = tensors.map(([source, , shape]) => {
    const bytes = Buffer.from(ENCODE[dtype](weightsOf(source, shape[0] * (shape[1] ?? 1))).buffer);
    header[`${source}.weight`] = { dtype, shape, data_offsets: [end, end + bytes.length] };
    end += bytes.length;
    return bytes;
  });
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, ...data]);
}

const FIRST = "model-00001-of-00002.safetensors";
const SECOND = "model-00002-of-00002.safetensors";
const json = (value) => Buffer.from(JSON.stringify(value));

async function setUp({ dtype = "BF16", changes = {}, faults = [] } = {}) {
  const files = {
    "config.json": json(CONFIG),
    "tokenizer.json": json(TOKENIZER),
    "tokenizer_config.json": json({ eos_token: "<|end|>", bos_token: null, chat_template: "{{ messages }}" }),
    [FIRST]: shardOf(TENSORS.slice(5), dtype),
    [SECOND]: shardOf(TENSORS.slice(0, 5), dtype),
    ...changes,
  };
  const hub = await fakeHub(files, faults, REPOSITORY);
  const { config } = await testConfig({ env: { HF_ENDPOINT: hub.url } });
  const events = [];
  async function get({ name = REPOSITORY, stopAt = (_event) => false } = {}) {
    const stop = new AbortController();
    const onEvent = (event) => events.push(event) && stopAt(event) && stop.abort(new Error("Ctrl-C"));
    return (await obtainWeights([name], config, { signal: stop.signal, onEvent }, async () => {})).path;
  }
  const shardsFetched = () =>
    hub.downloads.map(({ path }) => path.slice(1)).filter((name) => name.startsWith("model"));
  return { hub, events, get, shardsFetched, folder: join(config.home, "models", REPOSITORY) };
}

const isConverting = ({ type, label }) => type === "progress" && label === "Converting tiny";

describe("a repository with only safetensors", () => {
  test.each(["BF16", "F16", "F32"])("in %s becomes a GGUF file with the same weights", async (dtype) => {
    const path = await (await setUp({ dtype })).get();
    const { tensorInfos, tensorDataOffset } = await gguf(path, { allowLocalFile: true });
    expect(
      tensorInfos.map(({ name, shape, dtype }) => [
        name,
        shape.map(Number).reverse(),
        GGMLQuantizationType[dtype],
      ]),
    ).toEqual(TENSORS.map(([, name, shape, format]) => [`${name}.weight`, shape, format]));
    const file = readFileSync(path);
    for (const [index, [source, name, [rows, columns = 1], format]] of TENSORS.entries()) {
      const stored = weightsOf(source, rows * columns);
      const rowFor = (row) => (/attn_[qk]/.test(name) ? row - (row % 4) + [0, 2, 1, 3][row % 4] : row);
      const exact = stored.map((_, i) => stored[rowFor(Math.floor(i / columns)) * columns + (i % columns)]);
      const { offset, dtype } = tensorInfos[index];
      const rounded = dequantize(file.subarray(Number(tensorDataOffset + offset)), dtype, exact.length);
      expect(relativeError(rounded, exact), name).toBeLessThanOrEqual(MOST_ERROR[format]);
    }
  });

  test("carries its shape, its vocabulary and its makers' template", async () => {
    const { get } = await setUp({ changes: { "chat_template.jinja": Buffer.from("{{ newer }}") } });
    expect((await gguf(await get(), { allowLocalFile: true })).metadata).toMatchObject({
      "general.architecture": "smollm3",
      "smollm3.attention.head_count_kv": 2,
      "smollm3.rope.freq_base": 5e6,
      "tokenizer.ggml.pre": "smollm",
      "tokenizer.ggml.tokens": ["a", "é", "aé", "<|end|>", "<think>", "[PAD5]"],
      "tokenizer.ggml.token_type": [1, 1, 1, 3, 4, 5],
      "tokenizer.ggml.merges": ["a é"],
      "tokenizer.ggml.eos_token_id": 3,
      "tokenizer.chat_template": "{{ newer }}",
    });
  });

  test("adds a template for llama.cpp's server where its makers' would drop the calls", async () => {
    const { get } = await setUp({ changes: { "chat_template.jinja": Buffer.from(templateOf("smollm3")) } });
    const { metadata } = await gguf(await get(), { allowLocalFile: true });
    const tool_calls = [{ function: { name: "grep", arguments: { pattern: "x" } } }];
    const messages = [
      { role: "system", content: "Be brief." },
      { role: "assistant", content: null, tool_calls },
    ];
    expect(metadata["tokenizer.chat_template"]).toBe(templateOf("smollm3"));
    expect(new Template(metadata["tokenizer.chat_template.tool_use"]).render({ messages })).toContain(
      '<tool_call>\n{"name": "grep", "arguments": {"pattern": "x"}}\n</tool_call><|im_end|>',
    );
  });

  test("says the sizes first, holds one shard at a time, leaves only the model, and then needs no network", async () => {
    const { get, events, folder, hub } = await setUp();
    const shardCounts = new Set();
    const stopAt = (event) => {
      const names = readdirSync(folder, { recursive: true }).map(String);
      if (isConverting(event)) shardCounts.add(names.filter((name) => name.includes(".safetensors")).length);
      return false;
    };
    const path = await get({ stopAt });
    expect(events[0].text).toMatch(
      /^Converting maker\/tiny \(1 MB to download\) into a file of 1 MB .* needs 1 MB/,
    );
    expect(events.at(-1).done).toBe(events.at(-1).total);
    expect([[...shardCounts], readdirSync(folder)]).toEqual([[1], ["tiny-Q4_K_M.gguf"]]);
    hub.close();
    expect(await get()).toBe(path);
  });

  test.each([0.3, 0.7, 0.9])(
    "interrupted at %d of the way, goes on from there to the same bytes",
    async (share) => {
      const whole = readFileSync(await (await setUp()).get());
      const { get, events, shardsFetched, folder } = await setUp();
      const stopAt = (event) => isConverting(event) && event.done > share * event.total;
      await expect(get({ stopAt })).rejects.toThrow("Ctrl-C");
      expect(readdirSync(folder)).toEqual([expect.stringMatching(/\.part$/)]);
      const reached = events.splice(0).findLast(isConverting).done;

      expect(readFileSync(await get()).equals(whole)).toBe(true);
      expect(events.find(isConverting).done).toBeGreaterThan(reached - 32 * 256);
      expect(shardsFetched()).toEqual([FIRST, SECOND]);
    },
  );

  test("is converted to Q8_0 when that is named, and to nothing else", async () => {
    const { get } = await setUp();
    expect(basename(await get({ name: `${REPOSITORY}:q8_0` }))).toBe("tiny-Q8_0.gguf");
    await expect(get({ name: `${REPOSITORY}:Q2_K` })).rejects.toThrow("only to Q4_K_M or Q8_0");
  });

  test.each([
    ["SHA-1", 0],
    ["SHA-256", 3],
  ])("uses no file whose %s is wrong", async (hash, goodFiles) => {
    const faults = [
      ...Array(goodFiles).fill((response, bytes) => response.end(bytes)),
      (response, bytes) => response.end(Buffer.from(bytes).fill(32, 9, 10)),
    ];
    const { get } = await setUp({ faults });
    await expect(get()).rejects.toThrow(`did not match its ${hash} `);
    expect(existsSync(await get())).toBe(true);
  });

  test("with too little room fetches no weights", async () => {
    const { get, shardsFetched } = await setUp();
    vi.mocked(statfs).mockResolvedValue({ bavail: 10, bsize: 4096 } as never);
    await expect(get()).rejects.toThrow(/no room for tiny-Q4_K_M.gguf.*POLYCODE_HOME/);
    vi.mocked(statfs).mockReset();
    expect(shardsFetched()).toEqual([]);
  });

  test.each([
    ["model_type", { "config.json": json({ ...CONFIG, model_type: "gpt2" }) }, 0],
    ["rope_scaling", { "config.json": json({ ...CONFIG, rope_scaling: { factor: 8 } }) }, 0],
    ["tokenizer is neither", { "tokenizer.json": json({ ...TOKENIZER, pre_tokenizer: null }) }, 0],
    ["no chat template", { "tokenizer_config.json": json({ eos_token: "<|end|>" }) }, 0],
    ["no model.layers.0.mlp.gate_proj", { "config.json": json({ ...CONFIG, intermediate_size: 64 }) }, 2],
    ["no model.embed_tokens", { [SECOND]: Buffer.from("<html>Not found</html>") }, 2],
    [
      "no model.layers.0.self_attn.v_proj",
      { [SECOND]: shardOf(TENSORS.slice(0, 5), "BF16").subarray(0, -1) },
      2,
    ],
  ])(
    "that cannot be converted is refused, naming '%s', and leaves nothing",
    async (cause, changes, shards) => {
      const { get, folder, shardsFetched } = await setUp({ changes });
      await expect(get()).rejects.toMatchObject({
        name: "UsageError",
        message: expect.stringContaining(cause),
      });
      expect([readdirSync(folder), shardsFetched().length]).toEqual([[], shards]);
    },
  );
});

test.each(Object.entries({ Q4_K, Q6_K, Q8_0 }))(
  "%s keeps every weight within a step, whatever its size, sign and spread",
  (name, format) => {
    const shapes = fc.constantFrom<(value: number, i: number) => number>(
      (value) => value,
      (value) => Math.abs(value),
      (value) => -Math.abs(value),
      (value, i) => (i < 64 ? 0 : value),
      (value, i) => (i === 77 ? 1 : value),
      () => 0,
      () => 0.5,
      () => -0.5,
    );
    const property = fc.property(fc.nat(), shapes, fc.integer({ min: -4, max: 10 }), (seed, shape, power) => {
      const values = weightsOf(String(seed), 256).map((value, i) => shape(value, i) * 2 ** power);
      const rounded = dequantize(quantize(values, format), format.type, values.length);
      const step = (2 * Math.max(...values.map(Math.abs))) / { Q4_K: 15, Q6_K: 63, Q8_0: 254 }[name];
      expect(Math.max(...values.map((value, i) => Math.abs(value - rounded[i])))).toBeLessThanOrEqual(step);
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  },
);
