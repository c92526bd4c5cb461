import { resolve } from "node:path";
import { resolvePaths } from "../config/paths.ts";
import { describeVerdict, verifyFile, verifyLog } from "../history/verify.ts";
import { type Context, EXIT } from "./command.ts";

/** Checks a file, or with `true` the log. */
export function verify(context: Context, file: string | true, asJson: boolean): void {
  const verdict =
    file === true ? verifyLog(resolvePaths(context).home) : verifyFile(resolve(context.cwd, file));
  const ok = verdict.breaks.length === 0;
  context.stdout.write(`${asJson ? JSON.stringify({ ok, ...verdict }) : describeVerdict(verdict)}\n`);
  if (!ok) process.exitCode = EXIT.failed;
}
