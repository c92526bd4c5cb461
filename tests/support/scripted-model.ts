// A model that answers from a script, and an agent around it with no process, network or disk.
import { onTestFinished } from "vitest";
import { sha256 } from "../../cli/system/sha256.ts";
import { Agent } from "../../shared/agent/agent.ts";
import { agentPrompt, chatPrompt } from "../../shared/agent/prompt/wording.ts";
import { redact, redactStream } from "../../shared/secrets.ts";

/** A step is a text, `{text, calls: [[name, arguments]], …}`, an error to throw, or a function of the request giving one. */
export function scriptedModel(script, info = {}) {
  const steps = [...script];
  const requests = [];
  let calls = 0;
  let ranOut = false;
  onTestFinished(() => {
    if (ranOut) throw new Error("The model was asked more often than its script allows.");
  });
  return {
    info: {
      provider: "scripted",
      id: "scripted",
      limitKey: "key",
      requestBudget: 8_000,
      maxOutputTokens: 8_000,
      ...info,
    },
    requests,
    steps,
    async complete(request, { signal, onEvent }) {
      requests.push(request);
      ranOut ||= steps.length === 0;
      let step = steps.shift();
      if (typeof step === "function") step = await step(request, { signal, onEvent });
      signal.throwIfAborted();
      if (step instanceof Error) throw step;
      const { text = "", calls: wanted = [], ...rest } = typeof step === "string" ? { text: step } : step;
      for (const piece of text.match(/.{1,5}/gs) ?? []) onEvent({ type: "text_delta", text: piece });
      const toolCalls = wanted.map(([name, input]) => ({
        id: `call_${++calls}`,
        name,
        arguments: typeof input === "string" ? input : JSON.stringify(input),
      }));
      return { text, toolCalls, finish: "stop", model: this.info.id, costUsd: 0, ...rest };
    },
  };
}

/** Time passes only by sleeping. */
export function simulatedClock() {
  let now = 0;
  return {
    now: () => now,
    async sleep(ms, signal?) {
      signal?.throwIfAborted();
      now += ms;
    },
  };
}

export const openGuard = {
  admitPrompt: async () => ({}),
  admitCall: async () => ({ approval: "allowed", grant: {} }),
  reviewResult: async (_call, output) => output,
  redact: (text) => redact(text),
  redactStream: () => redactStream(),
};

export function testAgent(
  models,
  { tools = [], system = agentPrompt({ surroundings: "" }), selector, ...options } = {},
) {
  const events = [];
  const stored = [];
  const clock = options.clock ?? simulatedClock();
  const agent = new Agent(
    { models: [models].flat(), selector },
    {
      guard: openGuard,
      sha256,
      chatFrame: () => ({ system: chatPrompt(), tools: [] }),
      frameFor: (_budget, profile) => ({
        system: profile?.systemPrompt ?? system,
        tools: tools.filter(({ name }) => profile?.allows(name) ?? true),
      }),
      maxSteps: 50,
      maxWaitMs: 90_000,
      store: (event) => stored.push(event),
      onEvent: (event) => events.push(event),
      ...options,
      clock,
    },
  );
  return {
    agent,
    events,
    stored,
    clock,
    run: (prompt, more = {}) =>
      agent.run(prompt, { signal: new AbortController().signal, turnId: "turn-0123456789abcdef", ...more }),
    eventsOf: (type) => events.filter((event) => event.type === type),
  };
}
