import type { Command } from "commander";
import { resolvePaths } from "../config/paths.ts";
import { type Context, EXIT } from "./command.ts";
import { checkAgents } from "./doctor/agents.ts";
import { describeChecks } from "./doctor/check.ts";
import { checkPolycode } from "./doctor/polycode.ts";
import { type OutputFlags, withOutput } from "./output-option.ts";

export function define(command: Command, context: Context): void {
  withOutput(command).action(async ({ output }: OutputFlags) => {
    const place = { ...resolvePaths(context), env: context.env };
    const checks = (await Promise.all([checkPolycode(place), checkAgents(place)])).flat();
    const ok = checks.every(({ status }) => status !== "error");
    context.stdout.write(output === "json" ? `${JSON.stringify({ ok, checks })}\n` : describeChecks(checks));
    if (!ok) process.exitCode = EXIT.failed;
  });
}
