import { resolve } from "node:path";
import type { Command } from "commander";
import { eventsOf } from "../../shared/history/record.ts";
import { isSessionId } from "../../shared/history/session-id.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { loadConfig } from "../config/load.ts";
import { resolvePaths } from "../config/paths.ts";
import { applyChanges } from "../history/apply.ts";
import { transcript } from "../history/transcript.ts";
import { type Recording, recordingOf, recordingsIn, theOnly } from "../history/transfer.ts";
import { findPlaces } from "../safety/places.ts";
import { diskWorkspace } from "../workspace/disk.ts";
import { trackUndo } from "../workspace/undo.ts";
import type { Context } from "./command.ts";
import { printNotices } from "./command.ts";

const OUTCOMES = { applied: "applied", present: "already there:", skipped: "not in the log, so skipped:" };

export function define(command: Command, context: Context): void {
  command
    .argument("<id|file>", "a session, an export, or a day's history file")
    .option("--apply", "redo the recorded file changes in this folder; no command is run")
    .option("--session <id>", "which session of a day's file")
    .action(async (source: string, options: { apply?: boolean; session?: string }) => {
      const paths = resolvePaths(context);
      const recordings = isSessionId(source)
        ? [recordingOf(paths.home, source)]
        : recordingsIn(resolve(paths.cwd, source), options.session);
      if (options.apply) await apply(theOnly(recordings), context);
      else context.stdout.write(recordings.map(({ rows }) => [...transcript(rows)].join("")).join("\n"));
    });
}

async function apply({ rows }: Recording, { env, cwd, stdout, stderr, programName }: Context) {
  const config = await loadConfig({
    env,
    cwd,

    notify: printNotices({ stderr }),
  });
  const places = findPlaces(config);
  const isProtected = (path: string) =>
    [places.isProtected, places.isSecret].some((holds) => holds(resolve(config.cwd, path)));
  const workspace = trackUndo(diskWorkspace(config.cwd), config);
  let applied = 0;
  try {
    for await (const { path, outcome } of applyChanges(eventsOf(rows), workspace, isProtected)) {
      stdout.write(`${OUTCOMES[outcome]} ${oneLine(path, 300)}\n`);
      if (outcome === "applied") applied++;
    }
  } finally {
    stderr.write(applied ? `\`${programName} undo\` takes these changes back.\n` : "No file was changed.\n");
  }
}
