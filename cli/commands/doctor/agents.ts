import { messageOf } from "../../../shared/errors.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { PACKAGES, type Program, runAgent } from "../../other-agents/agent-process.ts";
import type { Place } from "../../other-agents/driver.ts";
import { findProgram } from "../../system/process/find-program.ts";
import type { Check, Finding } from "./check.ts";

const PATIENCE_MS = 30_000;

/** Other agents are optional, so nothing about them is an error. */
export function checkAgents(place: Place): Promise<Check[]> {
  const programs = Object.keys(PACKAGES) as Program[];
  return Promise.all(programs.map(async (name) => ({ name, ...(await checkAgent(name, place)) })));
}

async function checkAgent(program: Program, place: Place): Promise<Finding> {
  const { name, tested, node } = PACKAGES[program];
  const fix = `npm install -g ${name}${node ? ` (it needs Node ${node} or newer)` : ""}`;
  const path = findProgram(program, place.env);
  if (!path) return { status: "skipped", detail: "Not on your PATH.", fix };
  try {
    const output = await runAgent(program, ["--version"], {
      ...place,
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const version = /\d+\.\d+\.\d+/.exec(output)?.[0];
    if (!version) return { status: "warning", detail: `${path} gave no version.`, fix };
    if (version.localeCompare(tested, "en", { numeric: true }) >= 0)
      return { status: "ok", detail: `${version} at ${path}` };
    return { status: "warning", detail: `${version} at ${path} is older than the tested ${tested}.`, fix };
  } catch (error) {
    return { status: "warning", detail: `${path} does not run: ${oneLine(messageOf(error), 200)}`, fix };
  }
}
