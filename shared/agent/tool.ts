import * as z from "zod/mini";
import type { JsonObject } from "../json.ts";
import type { Model, ModelReply, ModelRequest, ToolSpec } from "../models/model.ts";
import type { Approval, FileChange } from "./events.ts";

/** `none` touches nothing outside the conversation, or only through other tools' permissions. */
export type Access = "none" | "read" | "write" | "execute" | "network";

/** A sub-agent's own prompt, model and tools. */
export interface Profile {
  name: string;
  systemPrompt: string;
  model?: string;
  /** Narrows the tools that the parent has, and never adds to them. */
  allows(toolName: string): boolean;
}

export interface ToolContext {
  signal: AbortSignal;
  /** Live output for the user. The pipeline redacts it. */
  onOutput(text: string): void;
  /** A request of the tool's own, retried and counted with the turn. By default the turn's model answers. */
  complete(request: Omit<ModelRequest, "turnId">, model?: Model): Promise<ModelReply>;
  /** Runs another tool through the same guard and log. A refusal or a failure is an error result. */
  callTool(tool: Tool, input: JsonObject): Promise<ToolOutput>;
  /** Resolves to a sub-agent's answer. Its calls pass the same guard, and its depth is bounded. */
  delegate(profile: Profile, task: string): Promise<string>;
  /** Compacts the caller's conversation before its next request. */
  requestCompaction(): void;
}

export interface ToolOutput {
  text: string;
  isError?: boolean;
  /** What to keep when the text is over budget: its start (the default), or both ends, favouring the last. */
  keep?: "head" | "ends";
  /** Tells the model how to get what was cut, given the number of whole lines kept from the start. */
  howToGetRest?(linesKept: number): string;
  change?: FileChange;
  diff?: string;
  /** Keep the text through compaction. */
  pinned?: boolean;
}

/** What a write would do, worked out before it is allowed. */
export interface Preview {
  /** Relative to the working folder, symlinks resolved. */
  path: string;
  before: string;
  after: string;
}

/** A call whose arguments have been validated. */
export interface PreparedCall {
  /** The command, path, pattern or address that permission rules match and people are shown. */
  subject: string;
  preview?(): Promise<Preview>;
  /** A thrown error's message goes to the model as a failed result. */
  run(context: ToolContext): Promise<ToolOutput>;
}

export interface Tool extends ToolSpec {
  access: Access;
  /** Throws, naming the fault, when the arguments do not fit. */
  prepare(input: JsonObject): PreparedCall;
}

export interface ToolDefinition<Input> {
  name: string;
  description: string;
  access: Access;
  schema: z.ZodMiniType<Input>;
  subject(input: Input): string;
  preview?(input: Input): Promise<Preview>;
  run(input: Input, context: ToolContext): Promise<ToolOutput>;
}

/** Makes a tool whose one schema gives the static type, the validation and what the model is shown. */
export function defineTool<Input>(definition: ToolDefinition<Input>): Tool {
  const { name, description, access, schema, subject, preview, run } = definition;
  return {
    name,
    description,
    access,
    parameters: leanJsonSchema(schema),
    prepare(raw) {
      const { data: input, error } = schema.safeParse(raw);
      if (error)
        throw new Error(`Missing or invalid: ${error.issues.map(({ path }) => path.join(".")).join(", ")}.`);
      return {
        subject: subject(input),
        preview: preview && (() => preview(input)),
        run: (context) => run(input, context),
      };
    },
  };
}

/** Leaves out the keywords that would cost tokens in every request and teach the model nothing. */
function leanJsonSchema(schema: z.ZodMiniType): JsonObject {
  const { $schema, ...lean } = z.toJSONSchema(schema, {
    io: "input",
    override({ jsonSchema }) {
      for (const keyword of ["minimum", "maximum", "exclusiveMinimum", "minLength"])
        delete jsonSchema[keyword];
    },
  });
  return lean as JsonObject;
}

export interface GuardedCall extends Pick<PreparedCall, "subject" | "preview"> {
  name: string;
  access: Access;
  input: JsonObject;
}

export type Admission =
  | { approval: Extract<Approval, "allowed" | "approved"> }
  /** `reason` goes to the model. */
  | { approval: Extract<Approval, "denied" | "blocked">; reason: string };

export interface StreamRedactor {
  /** The text that is now safe to show; a possible start of a secret is held back. */
  push(chunk: string): string;
  end(): string;
}

/** The policy around a turn. The loop asks it and knows nothing of rules, permissions or hooks. */
export interface Guard {
  /** Runs before a prompt reaches a model or the log. `context` is added to the prompt. */
  admitPrompt(prompt: string, signal: AbortSignal): Promise<{ blocked?: string; context?: string }>;
  /** Rules, then permission, then hooks. An error from `preview` is let through, to fail the call. */
  admitCall(call: GuardedCall, signal: AbortSignal): Promise<Admission>;
  /** Sees a result, already redacted, before the model does, and may replace it. */
  reviewResult(call: GuardedCall, output: ToolOutput, signal: AbortSignal): Promise<ToolOutput>;
  /** Keeps the number of lines. */
  redact(text: string): string;
  redactStream(): StreamRedactor;
}
