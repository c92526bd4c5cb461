// How to start each agent on a prompt, and how to read its stream of events.
import { fileURLToPath } from "node:url";
import { AGENTS_BIN } from "../support/agent-clis.ts";
import { CEILING, INNER_URL } from "./sandbox.ts";

export const POLYCODE = fileURLToPath(new URL("../../dist/polycode.cjs", import.meta.url));

/** A Chat Completions server, as an agent is told about it. */
export interface Server {
  url: string;
  model: string;
  contextWindow: number;
}

/** One reply of the model. `input` is the whole prompt, cached or not. */
export interface Step {
  text: string;
  input: number;
  output: number;
}

export interface Agent {
  command(prompt: string, model?: string): string[];
  homeFiles(server: Server): Record<string, object>;
  stepOf(event): Step | undefined;
}

const polycode: Agent = {
  command: (prompt) => [
    process.execPath,
    POLYCODE,
    ...["--output-format", "stream-json", "--no-persist", "--permission-mode", "auto", "-p", prompt],
  ],
  homeFiles: ({ url, model, contextWindow }) => ({
    ".polycode/settings.json": {
      provider: "openai",
      baseUrl: url,
      model,
      models: { [model]: { contextWindow } },
    },
  }),
  stepOf: ({ type, text, usage, max_tokens }) =>
    type === "message" && max_tokens
      ? { text, input: usage?.input ?? 0, output: usage?.output ?? 0 }
      : undefined,
};

const pi: Agent = {
  command: (prompt) => [
    ...["env", "PI_OFFLINE=1", "PI_TELEMETRY=0", "PI_SKIP_VERSION_CHECK=1"],
    ...[`${AGENTS_BIN}/node`, `${AGENTS_BIN}/pi`, "--mode", "json", "--no-session", prompt],
  ],
  homeFiles: ({ url, model, contextWindow }) => ({
    ".pi/agent/models.json": {
      providers: {
        eval: {
          baseUrl: url,
          api: "openai-completions",
          apiKey: "dummy",
          models: [{ id: model, contextWindow }],
        },
      },
    },
    ".pi/agent/settings.json": {
      defaultProvider: "eval",
      defaultModel: model,
      // pi's defaults, scaled down where they would not fit the window.
      compaction: {
        reserveTokens: Math.min(16_384, Math.floor(contextWindow / 4)),
        keepRecentTokens: Math.min(20_000, Math.floor(contextWindow / 4)),
      },
    },
  }),
  stepOf({ type, message }) {
    if (type !== "message_end" || message.role !== "assistant" || message.stopReason === "error")
      return undefined;
    const { input, cacheRead, cacheWrite, output } = message.usage;
    const text = message.content.map((part) => part.text ?? "").join("");
    return { text, input: input + cacheRead + cacheWrite, output };
  },
};

const ceiling: Agent = {
  command: (prompt, model) => ["env", `MODEL=${model}`, process.execPath, CEILING, INNER_URL, prompt],
  homeFiles: () => ({}),
  stepOf: (event) => (event.input ? event : undefined),
};

export const AGENTS: Record<string, Agent> = { polycode, pi, ceiling };
