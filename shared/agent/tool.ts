import * as z from "zod/mini";
import type { JsonObject } from "../json.ts";
import type { Image, Model, ModelInfo, ModelReply, ToolSpec } from "../models/model.ts";
import type { StreamRedactor } from "../secrets.ts";
import type { Approval, EventOf, FileChange, WrittenFile } from "./events.ts";

/** What a call would do. Rules, modes, the sandbox and approvals judge these, whichever tool they come from. */
export type Effect =
  | { type: "command"; command: string }
  | { type: "read"; path: string }
  | WriteEffect
  | { type: "url"; url: string }
  /** It acts elsewhere, as an MCP tool does, and can only be judged by the tool's name. */
  | { type: "unknown" };

/** A deletion is a write that leaves nothing, and a move is two writes. */
export interface WriteEffect {
  type: "write";
  path: string;
  /** It changes part of the file. */
  partial?: boolean;
  /** The user asked for this new file, so no mode asks again. */
  requested?: boolean;
  /** The file's text before and after. An error fails the call. */
  preview?(seen?: SeenFiles): Promise<{ before: string; after: string }>;
}

/** Runs a call's commands. `wrap` gives the argv that starts a program in the sandbox, if there is one. */
export type RunConfined = (wrap: (argv: string[]) => string[]) => Promise<ToolOutput>;

/** What the calling model has been shown of files. */
export interface SeenFiles {
  /** The first line of a file that it has not seen, or undefined if it has seen all. `hash` is that of the bytes. */
  firstUnseenLine(file: string, hash: string): number | undefined;
}

/** What the guard gives a call that it admits. */
export interface Grant {
  /** Only a call with a command effect has it. `run` is called again if the user lets it leave the sandbox. */
  confine?(run: RunConfined): Promise<ToolOutput>;
}

/** A sub-agent's own prompt, model and tools. */
export interface Profile {
  name: string;
  systemPrompt: string;
  model?: string;
  /** Narrows the tools that the parent has, and never adds to them. */
  allows(toolName: string): boolean;
}

/** One question, with no tools and none of the conversation. */
export interface SideRequest {
  system: string;
  text: string;
  images?: readonly Image[];
  maxOutputTokens: number;
  /** It quotes turns of other sessions. */
  otherSessions?: true;
}

export interface ToolContext {
  signal: AbortSignal;
  grant: Grant;
  seen: SeenFiles;
  /** The tokens that the result may take. A longer one is cut. */
  room: number;
  /** Has the call judged again, with arguments that it has only now learnt. A refusal is thrown. */
  amend(input: JsonObject): Promise<void>;
  /** Live output for the user. The pipeline redacts it. */
  onOutput(text: string): void;
  /** A request of the tool's own, retried and counted with the turn. By default the turn's model answers. */
  complete(request: SideRequest, model?: Model): Promise<ModelReply>;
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
  /** The model knows all that the changed file now holds. */
  whole?: boolean;
  /** In place of `change`, when the call wrote several files or removed one. */
  files?: WrittenFile[];
  diff?: string;
  /** What else the call changed in the project, as a checkpoint found it. */
  changes?: Pick<EventOf<"changes">, "files" | "more">;
  /** Settles when what the call left running has ended. Until then, that may change files. */
  leftRunning?: Promise<unknown>;
  /** Keep the text through compaction. */
  pinned?: boolean;
}

export interface PlainCall {
  name: string;
  input: JsonObject;
}

/** A call whose arguments have been validated. */
export interface PreparedCall {
  /** The command, path, pattern or address that people are shown. */
  subject: string;
  effects: Effect[];
  /** The calls that would do the same one by one. Hooks get these, so that they can read its arguments. */
  amountsTo?: PlainCall[];
  /** A thrown error's message goes to the model as a failed result. */
  run(context: ToolContext): Promise<ToolOutput>;
}

export interface Tool extends ToolSpec {
  /** No call of it changes anything, so mangled arguments may be guessed at. */
  onlyReads?: boolean;
  /** Asked before each request. A tool that is not offered can still be called, and is judged as ever. */
  isOffered?(model: ModelInfo): boolean;
  /** A sub-agent has this tool if it may use all of these. */
  needs?: readonly string[];
  /** Throws, naming the fault, when the arguments do not fit. */
  prepare(input: JsonObject): PreparedCall;
}

export interface ToolDefinition<Input> extends Omit<Tool, "parameters" | "prepare"> {
  schema: z.ZodMiniType<Input>;
  /** By default, the first argument. */
  subject?(input: Input): string;
  effects(input: Input): Effect[];
  amountsTo?(input: Input): PlainCall[];
  run(input: Input, context: ToolContext): Promise<ToolOutput>;
}

export function isAllowed({ name, needs = [name] }: Tool, profile?: Profile): boolean {
  return !profile || needs.every((each) => profile.allows(each));
}

export function offeredTo(model: ModelInfo, tools: readonly Tool[]): Tool[] {
  return tools.filter(({ isOffered }) => isOffered?.(model) ?? true);
}

export const nonEmpty = z.string().check(z.minLength(1));

/** Makes a tool whose one schema gives the static type, the validation and what the model is shown. */
export function defineTool<Input extends object>(definition: ToolDefinition<Input>): Tool {
  const {
    schema,
    subject = (input) => String(Object.values(input)[0] ?? ""),
    effects,
    amountsTo,
    run,
    ...spec
  } = definition;
  return {
    ...spec,
    parameters: leanJsonSchema(schema),
    prepare(raw) {
      const { data: input, error } = schema.safeParse(raw);
      if (error)
        throw new Error(`Missing or invalid: ${error.issues.map(({ path }) => path.join(".")).join(", ")}.`);
      return {
        subject: subject(input),
        effects: effects(input),
        amountsTo: amountsTo?.(input),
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
      for (const keyword of ["minimum", "maximum", "exclusiveMinimum", "minLength", "minItems"])
        delete jsonSchema[keyword];
    },
  });
  return lean as JsonObject;
}

export interface GuardedCall extends Omit<PreparedCall, "run">, Pick<Tool, "onlyReads"> {
  /** A reason to ask the user, whatever the mode. */
  caution?: string;
  id: string;
  name: string;
  input: JsonObject;
}

export type Admission =
  | { approval: Extract<Approval, "allowed" | "approved">; grant: Grant }
  /** `reason` goes to the model. */
  | { approval: Extract<Approval, "denied" | "blocked">; reason: string };

/** The policy around a turn. The loop asks it and knows nothing of rules, permissions or hooks. */
export interface Guard {
  /** Runs before a prompt reaches a model or the log. `context` is added to the prompt. */
  admitPrompt(prompt: string, signal: AbortSignal): Promise<{ blocked?: string; context?: string }>;
  /** Rules, then hooks, then the user. An error from `preview` is let through, to fail the call. */
  admitCall(call: GuardedCall, signal: AbortSignal): Promise<Admission>;
  /** Sees a result, already redacted, before the model does, and may replace it. */
  reviewResult(call: GuardedCall, output: ToolOutput, signal: AbortSignal): Promise<ToolOutput>;
  /** Keeps the number of lines. */
  redact(text: string): string;
  redactStream(): StreamRedactor;
}
