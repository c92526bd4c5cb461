// Commands that give the model a task about the whole project.
import type { Attachment } from "../../../../shared/agent/events.ts";
import { UsageError } from "../../../../shared/errors.ts";
import { estimateTokens } from "../../../../shared/models/tokens.ts";
import { isSecretFile } from "../../../../shared/secret-files.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import { findPath } from "../../../config/paths.ts";
import { gitMayRunPrograms } from "../../../safety/git.ts";
import type { Session } from "../../../session/session.ts";
import { type ChangedFile, Repository } from "../../../workspace/git-changes.ts";
import { counted } from "../words.ts";
import type { Action, CommandHost } from "./command.ts";

const MOST_FILES = 300;
const MOST_NAMED = 10;
const LONGEST_DIFF = 500_000;
const TURNS_UNASKED = 3;
/** Of the room for a prompt. The rest is for the instructions, the tools and the code that the model looks up. */
const DIFF_SHARE = 0.4;
const MOST_DIFF_TOKENS = 40_000;
const GENERATED = /(?:[.-]lock(?:\.json|\.yaml|b)?|(?:^|\/)go\.sum|\.min\.(?:js|css)|\.(?:js|css)\.map)$/;

const REVIEW =
  "Review the attached changes to this project. Do not change anything. " +
  "List real bugs and risks, worst first, each with its file and line. If there are none, say so.";

export const review: Action = async (host, argument, signal) => {
  const { session, view } = host;
  const repository = new Repository(session.config, signal);
  if (!(await repository.exists()))
    throw new UsageError("/review needs a git repository. /diff session shows what this session changed.");
  const question = "Reading this repository's changes can start programs that its git settings name. Go on?";
  if (gitMayRunPrograms(session.config, session.config.cwd) && !(await view.confirm(question))) return;

  const [word = ""] = argument.split(/\s/, 1);
  const base = (await repository.hasCommit(word)) ? word : undefined;
  const focus = argument.slice(base?.length).trim();
  const { files, title } = await changesToReview(repository, base);
  if (files.length === 0) return view.say("There are no changes to review.");
  if (files.length > MOST_FILES)
    throw new UsageError(
      `${counted(files.length, "file")} have changed, and /review takes up to ${MOST_FILES}. Name a nearer commit, or start polycode in a subfolder.`,
    );

  const { diffs, leftOut } = await readDiffs(files, session);
  if (leftOut.length > 0) {
    const more = leftOut.length > MOST_NAMED ? ` and ${leftOut.length - MOST_NAMED} more` : "";
    view.say(`Left out: ${leftOut.slice(0, MOST_NAMED).join(", ")}${more}.`, "quiet");
  }
  const batches = inBatches(
    diffs,
    Math.min(session.window().budget.promptRoom * DIFF_SHARE, MOST_DIFF_TOKENS),
  );
  if (batches.length === 0) return view.say("Nothing is left to review.");
  const size = `${counted(diffs.length, "file")}${batches.length > 1 ? `, in ${batches.length} turns` : ""}`;
  if (batches.length > TURNS_UNASKED && !(await view.confirm(`Review ${title}: ${size}?`))) return;
  view.say(`Reviewing ${title}: ${size}.`, "quiet");
  await reviewEach(host, batches, focus ? `${REVIEW}\n${focus}` : REVIEW, signal);
};

/** With no base: what is not committed, or if that is nothing, the whole branch. */
async function changesToReview(repository: Repository, named: string | undefined) {
  const uncommitted = named ? [] : await repository.changesSince("HEAD");
  const base = named ?? (uncommitted.length === 0 ? await repository.usualBase() : undefined);
  return base
    ? { files: await repository.changesSince(base), title: `the changes since ${oneLine(base)}` }
    : { files: uncommitted, title: "the uncommitted changes" };
}

async function readDiffs(files: ChangedFile[], { canRead }: Session) {
  const diffs: Attachment[] = [];
  const leftOut: string[] = [];
  for (const { path, paths, diff } of files) {
    // The values that a secret file once had are not known, so they could not be redacted.
    const isHidden = paths.some((each) => !canRead(each) || isSecretFile(each));
    const unread = isHidden ? "hidden" : GENERATED.test(path) && "generated";
    const text = unread ? undefined : await diff();
    if (text === undefined || text.length > LONGEST_DIFF)
      leftOut.push(`${oneLine(path)} (${unread || (text ? "too large" : "unreadable")})`);
    else if (/^Binary files /m.test(text)) leftOut.push(`${oneLine(path)} (binary)`);
    else if (text)
      diffs.push({ name: `diff of ${path}`, text: text.replace(/^(?:diff --git|index) .*\n/gm, "") });
  }
  return { diffs, leftOut };
}

/** A file is never split here: one that is larger than the room reaches the model in parts. */
function inBatches(diffs: Attachment[], room: number): Attachment[][] {
  const batches: Attachment[][] = [];
  let left = 0;
  for (const diff of diffs) {
    const tokens = estimateTokens(diff.name + diff.text);
    if (tokens > left) {
      batches.push([]);
      left = room;
    }
    batches.at(-1)?.push(diff);
    left -= tokens;
  }
  return batches;
}

async function reviewEach(host: CommandHost, batches: Attachment[][], prompt: string, signal: AbortSignal) {
  const { session, view } = host;
  const { mode } = session;
  session.mode = "plan";
  try {
    for (const [at, batch] of batches.entries()) {
      const part = batches.length > 1 ? `\nThis is batch ${at + 1} of ${batches.length}.` : "";
      await host.turn(prompt + part, signal, batch);
      if (host.tally.lastStop === "done") continue;
      return view.say(`${counted(batches.slice(at).flat().length, "file")} went unreviewed.`, "warning");
    }
  } finally {
    // Unless the user has chosen another meanwhile.
    if (session.mode === "plan") session.mode = mode;
  }
}

const INIT =
  "Look at the README, the build files and the layout first. In under 30 lines, give the exact commands to build, " +
  "test and lint, where the main code is, and conventions that a newcomer would miss. State only what you have seen.";

export const init: Action = async (host, argument, signal) => {
  const { session, view, tally } = host;
  if (session.mode === "plan")
    throw new UsageError("The mode plan writes nothing. Change it with /mode first.");
  const has = (name: string) => findPath(session.config.cwd, name) !== undefined;
  const task = has("AGENTS.md")
    ? "Improve AGENTS.md, this project's guide for coding agents. Keep all in it that is still true."
    : `Create AGENTS.md, a guide to this project for coding agents.${has("CLAUDE.md") ? " It takes the place of CLAUDE.md, so carry over what that says." : ""}`;
  await host.turn([task, INIT, argument].filter(Boolean).join(" "), signal);
  if (tally.lastStop === "done" && has("AGENTS.md"))
    view.say("AGENTS.md is read at the start of each session, so it holds from the next one.", "quiet");
};
