import { UsageError } from "../../../../shared/errors.ts";
import { PERMISSION_MODES, type PermissionMode } from "../../../config/settings.ts";
import { counted, dollars } from "../words.ts";
import type { Action } from "./command.ts";

export const MODES: Record<PermissionMode, string> = {
  manual: "asks before writes, commands and network tools",
  edits: "writes files without asking",
  auto: "does all that the rules permit",
  plan: "only reads",
};

export const mode: Action = async ({ session, view }, argument) => {
  const choices = PERMISSION_MODES.map((value) => ({ value, label: value, description: MODES[value] }));
  const wanted = argument.toLowerCase() || (await view.pick("Permission mode", choices, session.mode));
  if (wanted === undefined) return;
  const chosen = PERMISSION_MODES.find((name) => name === wanted);
  if (!chosen) throw new UsageError(`The modes are ${PERMISSION_MODES.join(", ")}.`);
  session.mode = chosen;
  view.say(`Mode: ${chosen}, which ${MODES[chosen]}.`);
};

/** A key never reaches `auto`, since a call could slip through on the way past. */
export const NEXT_MODE: Record<PermissionMode, PermissionMode> = {
  manual: "edits",
  edits: "plan",
  plan: "manual",
  auto: "manual",
};

export const agent: Action = (host, argument, signal) => {
  const { agents } = host.session.extensions;
  if (argument) return host.turn(`/agent ${argument}`, signal);
  if (agents.length === 0)
    throw new UsageError("No sub-agents yet. Add one as .agents/agents/<name>/agent.md.");
  return host.view.list(agents.map(({ name, description }) => [`/agent ${name} <task>`, description]));
};

export const compact: Action = async ({ session, view, tally }, _argument, signal) => {
  if (tally.turns === 0) return view.say("There is nothing to compact yet.");
  await session.compact(signal);
  tally.contextShare = undefined;
};

export const cost: Action = ({ view, tally: { turns, tokens, costUsd } }) => {
  const used = `${counted(tokens.input, "token")} in, ${counted(tokens.output, "token")} out`;
  view.say(`${counted(turns, "turn")}: ${used}, ${dollars(costUsd)} at list prices.`);
};
