import { resolve } from "node:path";
import { oneLine } from "../../shared/terminal-text.ts";
import { resolvePaths } from "../config/paths.ts";
import { pinnedKeys } from "../config/witnesses.ts";
import { EXIT } from "../frontends/terminal.ts";
import { verifyWitnessed } from "../history/receipts.ts";
import { listSessions } from "../history/sessions.ts";
import { describeVerdict, verifyFile, verifyLog } from "../history/verify.ts";
import { type Context, printNotices } from "./command.ts";

const SHOWN_IN_A_TERMINAL = 20;

export function showHistory(context: Context, asJson: boolean): void {
  const { stdout, stderr } = context;
  const sessions = listSessions({ home: resolvePaths(context).home });
  if (asJson) {
    const listed = sessions.map(({ id, folder, started, updated, turns, firstPrompt }) => ({
      session_id: id,
      folder,
      started,
      updated,
      turns,
      first_prompt: firstPrompt,
    }));
    stdout.write(`${JSON.stringify(listed)}\n`);
    return;
  }
  const shown = stdout.isTTY ? sessions.slice(0, SHOWN_IN_A_TERMINAL) : sessions;
  const lines = shown.map(({ id, updated, turns, folder, firstPrompt }) => {
    const count = `${turns} ${turns === 1 ? "turn " : "turns"}`.padStart(9);
    const time = `${oneLine(updated.slice(0, 16).replace("T", " "))}Z`;
    return `${id}  ${time}${count}  ${oneLine(folder, 300)}  ${oneLine(firstPrompt, 60)}\n`;
  });
  stdout.write(lines.join(""));
  if (sessions.length === 0) stderr.write("No sessions yet.\n");
  else if (shown.length < sessions.length)
    stderr.write(`The newest ${shown.length} of ${sessions.length} sessions. Pipe this to see them all.\n`);
}

/** Checks a file, or with `true` the log. `askProxy` is an address, or `true` for the user's own proxy. */
export async function verify(
  context: Context,
  file: string | true,
  asJson: boolean,
  askProxy?: string | true,
): Promise<void> {
  const { home, configHome } = resolvePaths(context);
  const isOwnLog = file === true;
  const testimony = askProxy ? await ask(context, askProxy, isOwnLog) : undefined;
  const verdict = await verifyWitnessed(
    (onRow) => (isOwnLog ? verifyLog(home, onRow) : verifyFile(resolve(context.cwd, file), onRow)),
    { pinned: pinnedKeys(configHome), isOwnLog, testimony },
  );
  const ok = verdict.breaks.length === 0;
  context.stdout.write(
    `${asJson ? JSON.stringify({ ok, ...verdict }) : describeVerdict(verdict, verdict.witnessed)}\n`,
  );
  if (!ok) process.exitCode = EXIT.failed;
}

async function ask({ env, cwd, stderr }: Context, address: string | true, isOwnLog: boolean) {
  const [{ loadConfig }, { askWitness }] = await Promise.all([
    import("../config/load.ts"),
    import("../providers/account.ts"),
  ]);
  const config = await loadConfig({ env, cwd, notify: printNotices({ stderr }) });
  return askWitness(config, address === true ? undefined : address, isOwnLog);
}
