import { UsageError } from "../../../../shared/errors.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { Action } from "./command.ts";

const SHOWN_LINES = 40;

export const jobs: Action = async ({ session, view }, argument) => {
  const { all } = session.jobs;
  if (all.length === 0) return view.say("No job is running.");
  if (!argument) {
    const described = (command: string) => oneLine(session.redact(command), 200);
    view.list(
      all.map(({ id, command, ending = "running" }) => [String(id), `${described(command)} (${ending})`]),
    );
    return view.say("/jobs <number> shows a job's output, and /jobs stop <number> ends it.", "quiet");
  }
  const [, stop, id] = /^(stop\s+)?(\d+)$/i.exec(argument) ?? [];
  if (!id) throw new UsageError("Write /jobs, /jobs <number> or /jobs stop <number>.");
  const job = session.jobs.find(Number(id));
  if (stop) await job.stop("was stopped by the user");
  const lines = stop ? [] : job.printed().split("\n").slice(-SHOWN_LINES);
  view.say([...lines, job.status].join("\n").trimStart());
};
