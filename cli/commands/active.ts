import type { Command } from "commander";
import { sessionTable, toJson } from "../other-agents/format.ts";
import { listActive } from "../other-agents/list.ts";
import type { Context } from "./command.ts";
import { type OutputFlags, withOutput } from "./output-option.ts";
import { hostFor } from "./session-host.ts";

export function define(command: Command, context: Context): void {
  withOutput(command).action(({ output }: OutputFlags) => {
    const sessions = listActive(hostFor(context));
    if (output === "json") context.stdout.write(toJson(sessions));
    else
      context.stdout.write(
        sessions.length > 0 ? sessionTable(sessions, "FOLDER") : "No session is running.\n",
      );
  });
}
