import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { eventsOf } from "../../shared/history/record.ts";
import { isSessionId } from "../../shared/history/session-id.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { loadConfig } from "../config/load.ts";
import { resolvePaths } from "../config/paths.ts";
import { applyChanges } from "../history/apply.ts";
import { folderOf, sessionIdFor } from "../history/sessions.ts";
import { transcript } from "../history/transcript.ts";
import { type Recording, recordingOf, recordingsIn, theOnly } from "../history/transfer.ts";
import { findPlaces } from "../safety/places.ts";
import { redactorFor } from "../safety/redactor.ts";
import { TurnCheckpoint } from "../workspace/checkpoints.ts";
import { projectOf } from "../workspace/snapshot.ts";
import type { Context } from "./command.ts";
import { printNotices } from "./command.ts";

const OUTCOMES = {
  applied: "applied",
  present: "already there:",
  skipped: "not in the log, so skipped:",
  failed: "could not bring",
};

export function define(command: Command, context: Context): void {
  command
    .argument("<id|file>", "a session, an export, or a day's history file")
    .option("--apply", "redo the recorded file changes in this folder; no command is run")
    .option("--session <id>", "which session of a day's file")
    .action(async (source: string, options: { apply?: boolean; session?: string }) => {
      const paths = resolvePaths(context);
      const id = existsSync(resolve(paths.cwd, source)) ? source : sessionIdFor(paths.home, source);
      const recordings = isSessionId(id)
        ? [recordingOf(paths.home, id)]
        : recordingsIn(resolve(paths.cwd, source), options.session);
      if (options.apply) return apply(theOnly(recordings), context);
      const folder = isSessionId(id) ? folderOf(paths.home, id) : undefined;
      const redact = await redactorFor(context.env, [paths.cwd, folder]);
      context.stdout.write(recordings.map(({ rows }) => [...transcript(rows, redact)].join("")).join("\n"));
    });
}

async function apply({ id, rows }: Recording, { env, cwd, stdout, stderr, programName }: Context) {
  const config = await loadConfig({ env, cwd, notify: printNotices({ stderr }) });
  const places = findPlaces(config);
  const isProtected = (path: string) =>
    [places.isProtected, places.isSecret].some((holds) => holds(resolve(config.cwd, path)));
  const heading = { id: randomUUID(), title: `replay of ${oneLine(id, 40)}` };
  const checkpoint = new TurnCheckpoint(projectOf(config, env), heading);
  const counts = { applied: 0, present: 0, skipped: 0, failed: 0 };
  try {
    for await (const { path, outcome, why } of applyChanges(eventsOf(rows), {
      cwd: config.cwd,
      checkpoint,
      isProtected,
    })) {
      stdout.write(`${OUTCOMES[outcome]} ${oneLine(path, 300)}${why ? `: ${why}` : ""}\n`);
      counts[outcome]++;
    }
  } finally {
    checkpoint.end();
    stderr.write(
      counts.applied ? `\`${programName} undo\` takes these changes back.\n` : "No file was changed.\n",
    );
  }
  if (counts.failed > 0)
    throw new Error("Not every change could be brought, so this folder differs from the session's.");
}
