import { messageOf } from "../../../shared/errors.ts";
import { ModelError } from "../../../shared/models/model.ts";
import { harmless } from "../../../shared/terminal-text.ts";

export interface Finding {
  /** Only an `error` stops polycode from working. `skipped` does not apply here. */
  status: "ok" | "skipped" | "warning" | "error";
  detail: string;
  fix?: string;
}

export interface Check extends Finding {
  name: string;
}

/** A check that throws has found an error. `fix` is for one that brings no advice of its own. */
export async function check(
  name: string,
  fix: string,
  look: () => Finding | Promise<Finding>,
): Promise<Check> {
  try {
    return { name, ...(await look()) };
  } catch (error) {
    const advice = error instanceof ModelError ? error.details.advice : undefined;
    return { name, status: "error", detail: messageOf(error), fix: advice ?? fix };
  }
}

export function describeChecks(checks: Check[]): string {
  const indent = `\n${" ".repeat(19)}`;
  const lines = checks.map(({ status, name, detail, fix }) => {
    const text = fix ? `${detail}\nFix: ${fix}` : detail;
    return `${status.padEnd(9)}${name.padEnd(10)}${text.replaceAll("\n", indent)}\n`;
  });
  return harmless(lines.join(""));
}
