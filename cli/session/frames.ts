import type { AgentOptions } from "../../shared/agent/options.ts";
import { agentPrompt, chatPrompt } from "../../shared/agent/prompt/wording.ts";
import { isAllowed } from "../../shared/agent/tool.ts";
import type { Extensions } from "../extensions/extensions.ts";
import { sha256 } from "../system/sha256.ts";
import type { Toolbox } from "../tools/registry.ts";
import { planningFrame } from "./planning.ts";
import type { Frontend } from "./session.ts";

interface Sources {
  toolbox: Toolbox;
  extensions: Extensions;
  /** From the program that opened the session. */
  instructions?: string;
  /** What the model is told of the project. It must not change once it has been sent. */
  brief(): string | undefined;
  redact(text: string): string;
  isPlanning(): boolean;
  ask: Frontend["ask"];
}

const SYSTEMS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "macOS",
  win32: "Windows",
  linux: "Linux",
};

/** The system prompts and tools of a session. */
export function frames({
  toolbox,
  extensions,
  instructions,
  brief,
  redact,
  isPlanning,
  ask,
}: Sources): Pick<AgentOptions, "frameFor" | "chatFrame" | "guidesFor" | "sha256"> {
  const surroundings = `Commands run in ${toolbox.shellName} on ${SYSTEMS[process.platform] ?? process.platform}.`;
  return {
    sha256,
    guidesFor: extensions.guidesFor,
    chatFrame(budget) {
      const standing = extensions.offer(budget, () => false).instructions;
      const system = redact(chatPrompt({ role: extensions.systemPrompt, instructions: [standing] }));
      return { system, instructions: instructions && redact(instructions), tools: [] };
    },
    frameFor(budget, profile, smallRole) {
      const offer = extensions.offer(budget, profile?.allows);
      const own = toolbox.tools.filter((tool) => isAllowed(tool, profile));
      const role = profile?.systemPrompt ?? extensions.systemPrompt ?? smallRole;
      // The brief comes last, since what stands before it is the same in the next session.
      const told = [offer.instructions, smallRole ? undefined : brief()];
      const frame = {
        system: redact(agentPrompt({ surroundings, role, instructions: told })),
        instructions: instructions && redact(instructions),
        tools: [...own, ...offer.tools],
      };
      return isPlanning() ? planningFrame(frame, profile || smallRole ? undefined : ask) : frame;
    },
  };
}
