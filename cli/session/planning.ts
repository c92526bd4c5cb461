// What the model is told and offered in plan mode. The guard, which goes by effects, is what enforces it.
import * as z from "zod/mini";
import type { Frame } from "../../shared/agent/prompt/compiler.ts";
import { defineTool, nonEmpty, type Tool } from "../../shared/agent/tool.ts";
import type { Frontend } from "./session.ts";

const PLAN_MODE =
  "Plan mode is on: you can only read, and commands that change anything are refused. If asked for a change, study " +
  'the code, then answer with a plan: under the heading "Plan", numbered steps that name their files. ' +
  "The user will accept it before you carry it out.";

/** No call of these is admitted in plan mode. */
const REFUSED =
  /^(?:(?:write|edit)_file|multi_edit|apply_patch|fetch_url|web_search|mcp__.*|\w+_mcp_tools?)$/;
const MOST_OPTIONS = 9;

export function planningFrame({ system, tools, ...rest }: Frame, ask: Frontend["ask"]): Frame {
  const narrowed = tools.map((tool) =>
    REFUSED.test(tool.name) ? { ...tool, isOffered: () => false } : tool,
  );
  return {
    ...rest,
    system: `${system}\n\n${PLAN_MODE}`,
    tools: ask ? [...narrowed, askUserTool(ask)] : narrowed,
  };
}

function askUserTool(ask: NonNullable<Frontend["ask"]>): Tool {
  return defineTool({
    name: "ask_user",
    description: "Ask the user one question that the code cannot answer and the plan depends on.",
    schema: z.object({ question: nonEmpty, options: z.optional(z.array(z.string())) }),
    effects: () => [],
    async run({ question, options = [] }, { signal }) {
      const answer = await ask({ text: question, options: options.slice(0, MOST_OPTIONS) }, signal);
      signal.throwIfAborted();
      return {
        text: answer
          ? `The user answered: ${answer}`
          : "No answer came. Choose for yourself, and say in the plan what you assumed.",
      };
    },
  });
}
