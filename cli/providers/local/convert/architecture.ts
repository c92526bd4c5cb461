// What a checkpoint's config.json means in GGUF: its metadata, and each tensor's name, shape and format.
import * as z from "zod/mini";
import type { Json } from "../../../../shared/json.ts";
import { float, type Metadata, type Tensor, text, whole } from "./gguf-header.ts";
import { type BlockFormat, F32, Q4_K, Q6_K, Q8_0 } from "./quantize.ts";

/** Each with llama.cpp's number for it. */
export const QUANTIZATIONS = { Q4_K_M: 15, Q8_0: 7 };
export type Quantization = keyof typeof QUANTIZATIONS;

const count = (most: number) => z.int().check(z.positive(), z.maximum(most));
const configSchema = z.object({
  model_type: z.enum(["smollm3", "llama"]),
  num_hidden_layers: count(1000),
  hidden_size: count(1e6),
  intermediate_size: count(1e6),
  vocab_size: count(1e6),
  max_position_embeddings: count(1e9),
  num_attention_heads: count(1000),
  num_key_value_heads: count(1000),
  head_dim: z.nullish(count(1e4)),
  rms_norm_eps: z.number(),
  rope_theta: z.number(),
  tie_word_embeddings: z.optional(z.boolean()),
  // Anything else here would convert into a model that loads and then talks nonsense.
  hidden_act: z.literal("silu"),
  rope_scaling: z.optional(z.null()),
  no_rope_layer_interval: z.optional(z.literal(4)),
  attention_bias: z.optional(z.literal(false)),
  mlp_bias: z.optional(z.literal(false)),
  quantization_config: z.optional(z.null()),
});
type ModelConfig = z.infer<typeof configSchema>;

export interface Architecture {
  metadata: Metadata;
  tensors: Tensor[];
  vocabularySize: number;
}

export function readArchitecture(json: Json | undefined, quantization: Quantization): Architecture {
  const { data: config, error } = configSchema.safeParse(json);
  if (!config) {
    const key = error.issues[0]?.path.join(".") || "content";
    throw new Error(`only SmolLM3 and plain Llama models can be, and its config.json differs in ${key}`);
  }
  const kind = config.model_type;
  const headRows = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  return {
    metadata: {
      "general.architecture": text(kind),
      "general.file_type": whole(QUANTIZATIONS[quantization]),
      "general.quantization_version": whole(2),
      [`${kind}.block_count`]: whole(config.num_hidden_layers),
      [`${kind}.context_length`]: whole(config.max_position_embeddings),
      [`${kind}.embedding_length`]: whole(config.hidden_size),
      [`${kind}.feed_forward_length`]: whole(config.intermediate_size),
      [`${kind}.vocab_size`]: whole(config.vocab_size),
      [`${kind}.attention.head_count`]: whole(config.num_attention_heads),
      [`${kind}.attention.head_count_kv`]: whole(config.num_key_value_heads),
      [`${kind}.attention.key_length`]: whole(headRows),
      [`${kind}.attention.value_length`]: whole(headRows),
      [`${kind}.attention.layer_norm_rms_epsilon`]: float(config.rms_norm_eps),
      [`${kind}.rope.dimension_count`]: whole(headRows),
      [`${kind}.rope.freq_base`]: float(config.rope_theta),
    },
    tensors: tensorsOf(config, headRows, quantization),
    vocabularySize: config.vocab_size,
  };
}

function tensorsOf(config: ModelConfig, headRows: number, quantization: Quantization): Tensor[] {
  const { hidden_size: width, intermediate_size: inner, num_hidden_layers: layers } = config;
  const queries = config.num_attention_heads * headRows;
  const keys = config.num_key_value_heads * headRows;
  const isTied = config.tie_word_embeddings ?? config.model_type === "smollm3";

  function tensor(name: string, source: string, shape: number[], preferred = Q4_K): Tensor {
    const [, columns] = shape;
    const formats = quantization === "Q8_0" ? [Q8_0] : [preferred, Q8_0];
    const format = formats.find(({ weights }) => columns !== undefined && columns % weights === 0) ?? F32;
    return { name: `${name}.weight`, source: `${source}.weight`, shape, format };
  }

  function layerTensors(layer: number): Tensor[] {
    const part = (name: string, source: string, shape: number[], preferred?: BlockFormat) =>
      tensor(`blk.${layer}.${name}`, `model.layers.${layer}.${source}`, shape, preferred);
    const sensitive = getsMoreBits(layer, layers) ? Q6_K : Q4_K;
    return [
      part("attn_norm", "input_layernorm", [width]),
      { ...part("attn_q", "self_attn.q_proj", [queries, width]), headRows },
      { ...part("attn_k", "self_attn.k_proj", [keys, width]), headRows },
      part("attn_v", "self_attn.v_proj", [keys, width], sensitive),
      part("attn_output", "self_attn.o_proj", [width, queries]),
      part("ffn_norm", "post_attention_layernorm", [width]),
      part("ffn_gate", "mlp.gate_proj", [inner, width]),
      part("ffn_up", "mlp.up_proj", [inner, width]),
      part("ffn_down", "mlp.down_proj", [width, inner], sensitive),
    ];
  }

  return [
    tensor("token_embd", "model.embed_tokens", [config.vocab_size, width], isTied ? Q6_K : Q4_K),
    ...Array.from({ length: layers }, (_, layer) => layerTensors(layer)).flat(),
    tensor("output_norm", "model.norm", [width]),
    ...(isTied ? [] : [tensor("output", "lm_head", [config.vocab_size, width], Q6_K)]),
  ];
}

/** Q4_K_M's mix: the first and last eighth of the layers, and every third between them. */
function getsMoreBits(layer: number, layers: number): boolean {
  const pastFirstEighth = layer - Math.floor(layers / 8);
  return pastFirstEighth < 0 || layer >= Math.floor((7 * layers) / 8) || pastFirstEighth % 3 === 2;
}
