import { resolve } from "node:path";
import { resolvePaths } from "../config/paths.ts";
import { describeVerdict } from "../history/check-lines.ts";
import { verifyFile, verifyLog } from "../history/verify.ts";
import { type Context, EXIT } from "./command.ts";

export function verify(context: Context, file?: string): void {
  const verdict = file ? verifyFile(resolve(context.cwd, file)) : verifyLog(resolvePaths(context).home);
  context.stdout.write(`${describeVerdict(verdict)}\n`);
  if (verdict.breaks.length > 0) process.exitCode = EXIT.failed;
}
