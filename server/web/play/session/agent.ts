import { Agent } from "../../../../shared/agent/agent.ts";
import type { AgentOptions } from "../../../../shared/agent/options.ts";
import { agentPrompt, chatPrompt } from "../../../../shared/agent/prompt/wording.ts";
import type { Guard } from "../../../../shared/agent/tool.ts";
import { sha256 } from "../../../../shared/files/save.ts";
import { encode } from "../../../../shared/files/text.ts";
import { fileTools } from "../../../../shared/files/tools.ts";
import { realClock } from "../../../../shared/models/clock.ts";
import type { Endpoint } from "../../../../shared/models/endpoint.ts";
import { hostedModel, hostedPictures } from "../../../../shared/models/hosted.ts";
import { redact, redactStream } from "../../../../shared/secrets.ts";
import { searchTools } from "./search-tools.ts";
import type { MemoryWorkspace } from "./workspace.ts";

const SURROUNDINGS =
  "The project is in a browser. There is no shell or build step. The user sees its HTML files in a live preview, which loads nothing from the web.";

/** No tool reaches beyond the workspace in memory, so no call needs asking about. */
const GUARD: Guard = {
  admitPrompt: async () => ({}),
  admitCall: async () => ({ approval: "allowed", grant: {} }),
  reviewResult: async (_call, output) => output,
  redact,
  redactStream,
};

/** The CLI's agent, with this proxy as its route and a workspace in memory as its folder. */
export function createAgent(
  proxy: Endpoint,
  workspace: MemoryWorkspace,
  options: Pick<AgentOptions, "past" | "store" | "onEvent">,
): Agent {
  const frame = {
    system: agentPrompt({ surroundings: SURROUNDINGS }),
    tools: [...fileTools(workspace, { redact }), ...searchTools(workspace)],
  };
  return new Agent(
    { models: [hostedModel(proxy)] },
    {
      ...options,
      guard: GUARD,
      frameFor: () => frame,
      chatFrame: () => ({ system: chatPrompt(), tools: [] }),
      sha256: (text) => sha256(encode(text)),
      workspace,
      makePicture: hostedPictures(proxy),
      maxSteps: 50,
      maxWaitMs: 90_000,
      clock: realClock,
    },
  );
}
