import * as z from "zod/mini";
import { defineTool, type Tool } from "../../shared/agent/tool.ts";
import type { ToolHost } from "./host.ts";

export function jobTool({ jobs, outputs, limits }: ToolHost): Tool {
  return defineTool({
    name: "job",
    description: "Read a background job's output, or stop it.",
    isOffered: () => jobs.all.length > 0,
    needs: ["bash"],
    schema: z.object({ id: z.int(), stop: z.optional(z.boolean()) }),
    // The command was judged when it was started.
    effects: () => [],
    async run({ id, stop }, { room, signal }) {
      const job = jobs.find(id);
      if (stop) await job.stop("was stopped");
      const output = outputs.capture(limits);
      output.push(job.printed(stop ? job.told.lines : 0));
      job.markTold();
      const { status } = job;
      const shown = output.shown(room);
      const text = shown.text && `${await jobs.reviewed(job, shown.text, signal)}\n`;
      return { ...shown, text: `${text}[${status}]` };
    },
  });
}
