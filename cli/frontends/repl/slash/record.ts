import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../../../../shared/errors.ts";
import { formatDuration } from "../../../../shared/models/clock.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { Config } from "../../../config/config.ts";
import { expandHome } from "../../../config/paths.ts";
import { historyPath } from "../../../history/log-files.ts";
import { countRows, hasSession, listSessions } from "../../../history/sessions.ts";
import { exportSession, exportTarget, writeExport } from "../../../history/transfer.ts";
import { describeVerdict, verifyFile, verifyLog } from "../../../history/verify.ts";
import { counted } from "../words.ts";
import type { Action, ReplHost } from "./command.ts";

const DAY_MS = 86_400_000;

export const history: Action = ({ session: { id, config, persists }, view }) => {
  view.say(`${counted(countRows(config.home), "row")} in ${historyPath(config.home)}`);
  view.say(persists ? `This session is ${id}.` : "This session is not stored (--no-persist).", "quiet");
};

export const verify: Action = ({ session: { config }, view }, file) => {
  const verdict = file ? verifyFile(resolve(config.cwd, pathOf(file, config))) : verifyLog(config.home);
  view.say(describeVerdict(verdict), verdict.breaks.length > 0 ? "error" : "plain");
};

export const save: Action = async ({ session, view }, argument) => {
  const { id, config, persists, redact } = session;
  if (!persists) throw new UsageError("This session is not stored (--no-persist), so it cannot be exported.");
  if (!hasSession(config.home, id)) throw new UsageError("There is nothing to save yet.");
  const { file, format } = exportTarget(config.cwd, id, pathOf(argument, config));
  if (existsSync(file) && !(await view.confirm(`${file} exists. Replace it?`))) return;
  session.learnAllSecrets();
  const warn = (text: string) => view.say(text, "warning");
  writeExport(file, await exportSession(config.home, id, format, { warn, redact }), true);
  view.say(`Saved ${file}`);
};

export const resume: Action<ReplHost> = async (host, argument) => {
  const { id: current, config } = host.session;
  const others = listSessions(argument ? { home: config.home } : config).filter(({ id }) => id !== current);
  if (argument) {
    const [match, another] = others.filter(({ id }) => id.startsWith(argument.toLowerCase()));
    if (!match || another)
      throw new UsageError(`${oneLine(argument)} does not name one other session. /resume alone lists them.`);
    return host.switchTo(match.id);
  }
  if (others.length === 0) return host.view.say("No other session has run in this folder.");
  const choices = others.map(({ id, firstPrompt, turns, updated }) => ({
    value: id,
    label: oneLine(firstPrompt),
    description: `${counted(turns, "turn")}, ${ago(Date.now() - Date.parse(updated))}`,
  }));
  const picked = await host.view.pick("Resume a session", choices);
  if (picked) await host.switchTo(picked);
};

function ago(ms: number): string {
  const rough = ms < DAY_MS ? formatDuration(Math.max(0, ms)).split(" ")[0] : `${Math.floor(ms / DAY_MS)}d`;
  return `${rough} ago`;
}

/** No shell has read it, so its quotes and `~` are still there. */
function pathOf(typed: string, { userHome }: Config): string {
  return expandHome(typed.replace(/^@/, "").replace(/^(["'])(.*)\1$/, "$2"), userHome);
}
