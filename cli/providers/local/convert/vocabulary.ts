// A checkpoint's tokenizer and chat template, as GGUF metadata.
import * as z from "zod/mini";
import { type Json, stringAt, valueAt } from "../../../../shared/json.ts";
import { flag, list, type Metadata, text, whole } from "./gguf-header.ts";

const TOKEN_TYPES = { ordinary: 1, control: 3, userDefined: 4, unused: 5 };

const LLAMA_3_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
/** llama.cpp has each way of splitting text into words built in, under a name. */
const SPLITTERS: Record<string, string> = {
  [`${LLAMA_3_WORDS} ByteLevel`]: "llama-bpe",
  "Digits ByteLevel": "smollm",
};

/**
 * SmolLM3's template asks for calls but expects them in a message's text, so llama.cpp's server would drop each from
 * the conversation. This goes before such a template in the copy that the server uses for a request with tools.
 */
const CALLS_INTO_TEXT = String.raw`{%- set written = namespace(messages=[], text="") -%}
{%- for message in messages -%}
  {%- set written.text = message.content or "" -%}
  {%- for call in message.tool_calls or [] -%}
    {%- set written.text = written.text + ("\n" if written.text else "") + '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' + (call.function.arguments | tojson) + "}\n</tool_call>" -%}
  {%- endfor -%}
  {%- set written.messages = written.messages + [{"role": message.role, "content": written.text}] -%}
{%- endfor -%}
{%- set messages = written.messages -%}
{%- set tools = (tools or []) | map(attribute="function") | list -%}
`;

const tokenizerSchema = z.object({
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
  normalizer: z.optional(z.null()),
  pre_tokenizer: z.object({
    pretokenizers: z.array(
      z.object({ type: z.string(), pattern: z.optional(z.object({ Regex: z.string() })) }),
    ),
  }),
  model: z.object({
    type: z.literal("BPE"),
    vocab: z.record(z.string(), z.int()),
    merges: z.array(z.union([z.string(), z.array(z.string())])),
  }),
});

export interface VocabularyFiles {
  tokenizer: Json | undefined;
  tokenizerConfig: Json | undefined;
  chatTemplate: string | undefined;
}

export function readVocabulary(files: VocabularyFiles, size: number): Metadata {
  const { data: tokenizer } = tokenizerSchema.safeParse(files.tokenizer);
  const steps = tokenizer?.pre_tokenizer.pretokenizers.map(({ type, pattern }) => pattern?.Regex ?? type);
  const splitter = SPLITTERS[steps?.join(" ") ?? ""];
  if (!tokenizer || !splitter) throw new Error("its tokenizer is neither Llama 3's nor SmolLM's");
  const template = files.chatTemplate ?? stringAt(files.tokenizerConfig, "chat_template");
  if (!template) throw new Error("it has no chat template");

  const tokens = Array.from({ length: size }, (_, id) => `[PAD${id}]`);
  const types = tokens.map(() => TOKEN_TYPES.unused);
  const put = (id: number, token: string, type: number) => {
    if (tokens[id] === undefined) throw new Error("its tokenizer has more tokens than its weights");
    tokens[id] = token;
    types[id] = type;
  };
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) put(id, token, TOKEN_TYPES.ordinary);
  for (const { id, content, special } of tokenizer.added_tokens)
    put(id, content, special ? TOKEN_TYPES.control : TOKEN_TYPES.userDefined);

  const idOf = (role: string) => {
    const token = valueAt(files.tokenizerConfig, role);
    return tokens.indexOf(typeof token === "string" ? token : (stringAt(token, "content") ?? ""));
  };
  if (idOf("eos_token") < 0) throw new Error("it names no token that ends a reply");
  const leavesCallsOut = template.includes("<tool_call>") && !template.includes("tool_calls");
  return {
    "tokenizer.ggml.model": text("gpt2"),
    "tokenizer.ggml.pre": text(splitter),
    "tokenizer.ggml.tokens": list(tokens),
    "tokenizer.ggml.token_type": list(types),
    "tokenizer.ggml.merges": list(tokenizer.model.merges.map((pair) => [pair].flat().join(" "))),
    "tokenizer.ggml.eos_token_id": whole(idOf("eos_token")),
    ...(idOf("bos_token") >= 0 && { "tokenizer.ggml.bos_token_id": whole(idOf("bos_token")) }),
    // A chat template that wants one writes it itself.
    "tokenizer.ggml.add_bos_token": flag(false),
    "tokenizer.chat_template": text(template),
    ...(leavesCallsOut && { "tokenizer.chat_template.tool_use": text(CALLS_INTO_TEXT + template) }),
  };
}
