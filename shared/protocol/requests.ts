// What the proxy accepts. Parsing drops every field that is not named here, so this is also the
// allow-list of what reaches the upstream.
import * as z from "zod/mini";
import { AUTO_MODEL } from "./wire.ts";

const name = z.string().check(z.maxLength(200));
const tokenCount = z.int().check(z.positive());

/** Clients write null for what they leave unset, which some upstreams refuse. */
const unsetOr = <Schema extends z.ZodMiniType>(schema: Schema) =>
  z.pipe(
    z.nullish(schema),
    z.transform((value) => value ?? undefined),
  );

const textPart = z.object({ type: z.literal("text"), text: z.string() });
/** Inline only: an address would have the upstream fetch whatever a stranger names. */
const imagePart = z.object({
  type: z.literal("image_url"),
  image_url: z.object({ url: z.string().check(z.startsWith("data:image/")) }),
});
const text = z.union([z.string(), z.array(textPart)]);

const toolCall = z.object({
  id: name,
  type: z._default(z.literal("function"), "function"),
  function: z.object({ name, arguments: z.string() }),
});

const message = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["system", "developer"]), content: text }),
  z.object({
    role: z.literal("user"),
    content: z.union([z.string(), z.array(z.discriminatedUnion("type", [textPart, imagePart]))]),
  }),
  z.object({
    role: z.literal("assistant"),
    content: z.nullish(text),
    tool_calls: unsetOr(z.array(toolCall)),
    /** Forwarded only to the kind of model that made it. */
    reasoning: unsetOr(z.string()),
    reasoning_content: unsetOr(z.string()),
  }),
  z.object({ role: z.literal("tool"), content: text, tool_call_id: name }),
]);

/** Functions only: an upstream's built-in tools, such as search, are billed beyond their tokens. */
const tool = z.object({
  type: z.literal("function"),
  function: z.object({
    name,
    description: unsetOr(z.string()),
    parameters: unsetOr(z.record(z.string(), z.unknown())),
  }),
});

export const chatRequestSchema = z.object({
  model: z._default(name, AUTO_MODEL),
  messages: z.array(message).check(z.minLength(1)),
  tools: unsetOr(z.array(tool).check(z.maxLength(128))),
  tool_choice: unsetOr(
    z.union([
      z.enum(["none", "auto", "required"]),
      z.object({ type: z.literal("function"), function: z.object({ name }) }),
    ]),
  ),
  /** Groq only. */
  disable_tool_validation: unsetOr(z.boolean()),
  /** Not for Groq. */
  chat_template_kwargs: unsetOr(z.object({ enable_thinking: unsetOr(z.boolean()) })),
  parallel_tool_calls: unsetOr(z.boolean()),
  response_format: unsetOr(
    z.object({
      type: z.enum(["text", "json_object", "json_schema"]),
      json_schema: unsetOr(
        z.object({ name, strict: unsetOr(z.boolean()), schema: z.record(z.string(), z.unknown()) }),
      ),
    }),
  ),
  stream: z.nullish(z.boolean()),
  max_tokens: z.nullish(tokenCount),
  max_completion_tokens: z.nullish(tokenCount),
  temperature: z.nullish(z.number().check(z.gte(0), z.lte(2))),
  top_p: z.nullish(z.number().check(z.gte(0), z.lte(1))),
  seed: z.nullish(z.int()),
  stop: z.nullish(z.union([name, z.array(name).check(z.maxLength(4))])),
  reasoning_effort: unsetOr(z.enum(["none", "low", "medium", "high"])),
});
export type ChatRequest = z.infer<typeof chatRequestSchema>;

export const imageRequestSchema = z.object({ prompt: z.string().check(z.minLength(1), z.maxLength(2048)) });

export const installRequestSchema = z.object({ invite: z.nullish(name) });
