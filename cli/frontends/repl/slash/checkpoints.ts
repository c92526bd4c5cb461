import { UsageError } from "../../../../shared/errors.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import { describeChanges } from "../../../history/changes.ts";
import { appendToSession } from "../../../history/session-log.ts";
import { forkSession } from "../../../history/sessions.ts";
import { projectOf } from "../../../workspace/snapshot.ts";
import { diffOf, Timeline, turnsOf } from "../../../workspace/turns.ts";
import * as checkpoints from "../../../workspace/undo.ts";
import { counted } from "../words.ts";
import type { Action, CommandHost, ReplHost } from "./command.ts";

const MOST_NAMED = 30;
const MOST_DIFFS = 100;

const PARTS = [
  { value: "both", label: "The conversation and the files" },
  { value: "conversation", label: "The conversation only" },
  { value: "files", label: "The files only" },
];

function reachOf({ session: { id, config, persists }, view }: CommandHost) {
  if (!persists) throw new UsageError("This session keeps no checkpoints (--no-persist).");
  return {
    ...projectOf(config, config.env),
    session: id,
    async mayOverwrite(path: string) {
      const answer = await view.confirm(`${oneLine(path, 300)} has changed since. Discard that too?`);
      if (answer === undefined) throw new UsageError("Nothing was changed.");
      return answer;
    },
  };
}

/** Tells the user now, and the model with the next prompt. */
function report(host: CommandHost, reversal: checkpoints.Reversal, verb: "undid" | "redid"): void {
  host.view.say(checkpoints.describeReversal(reversal));
  const paths = reversal.files.flatMap(({ path, outcome }) =>
    outcome === "restored" || outcome === "removed" ? path : [],
  );
  const named = paths.slice(0, MOST_NAMED).join(", ") + (paths.length > MOST_NAMED ? " and more" : "");
  if (named)
    host.note({
      name: verb === "undid" ? "undo" : "redo",
      text: `The user ${verb} the last changes to ${named}.`,
    });
}

export const undo: Action = async (host) => report(host, await checkpoints.undo(reachOf(host)), "undid");

export const redo: Action = async (host) => report(host, await checkpoints.redo(reachOf(host)), "redid");

/** The conversation goes back by a fork, so the log keeps what is left behind. */
export const rewind: Action<ReplHost> = async (host) => {
  const { view, session } = host;
  const reach = reachOf(host);
  const turns = turnsOf(reach.home, session.id).reverse();
  if (turns.length === 0) return view.say("There is no earlier prompt to go back to.");
  const choices = turns.map(({ id, prompt }, at) => ({
    value: id,
    label: oneLine(prompt),
    description: `${counted(at + 1, "turn")} back`,
  }));
  const picked = await view.pick("Go back to just before", choices);
  const turn = turns.find(({ id }) => id === picked);
  const parts = turn && (await view.pick("What goes back", PARTS));
  if (!turn || !parts) return;

  const reversal = parts === "conversation" ? undefined : await checkpoints.rewindFiles(reach, turn.id);
  if (parts === "files" && reversal) return report(host, reversal, "undid");
  const staying = new Timeline(reach).changesFrom(turn.id);
  const fork = turn.parent ? forkSession(reach, session.id, turn.parent) : undefined;
  // A replay of the fork must still arrive at these files.
  if (fork && staying.length > 0) {
    const changes = describeChanges(staying, { ...reach, redact: session.redact, canRead: session.canRead });
    appendToSession(reach.home, fork, { type: "changes", cause: "rewind", ...changes }, session.redact);
  }
  await host.switchTo(fork);
  if (reversal) view.say(checkpoints.describeReversal(reversal));
  view.say(
    `The conversation is as it was before "${turn.title}". /resume ${session.id.slice(0, 8)} returns to the rest.`,
    "quiet",
  );
  view.draft?.(turn.prompt);
};

export const diff: Action = (host, argument) => {
  const { view, session } = host;
  const reach = reachOf(host);
  if (!/^(?:|turn|session|all)$/i.test(argument))
    throw new UsageError("Use /diff for the last turn, or /diff session.");
  const isTurn = /^(?:|turn)$/i.test(argument);
  const timeline = new Timeline(reach);
  const changes = timeline.changesFrom(isTurn ? timeline.turns.at(-1)?.id : undefined);
  if (changes.length === 0)
    return view.say(
      isTurn
        ? "The last turn left no changes. /diff session shows those of all turns."
        : "This session has left no changes.",
    );
  for (const change of changes.slice(0, MOST_DIFFS)) {
    const diff = session.canRead(change.path) ? diffOf(reach, change, session.redact) : undefined;
    if (diff) view.showDiff(change.path, diff);
    else
      view.say(
        `${oneLine(change.path, 300)} ${change.before ? (change.after ? "has changed" : "was deleted") : "is new"}, with no lines to show.`,
      );
  }
  if (changes.length > MOST_DIFFS)
    view.say(`And ${counted(changes.length - MOST_DIFFS, "more file")}.`, "quiet");
};
