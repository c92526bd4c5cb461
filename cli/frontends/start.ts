import type { Notify } from "../../shared/agent/events.ts";
import { harmless } from "../../shared/terminal-text.ts";
import type { Context } from "../commands/command.ts";
import type { Config } from "../config/config.ts";
import { loadConfig } from "../config/load.ts";
import type { TrustRequest } from "../config/trust.ts";
import { openSession } from "../session/open.ts";
import { NoRoute } from "../session/routing.ts";
import type { Session, SessionOptions } from "../session/session.ts";
import type { RunFlags } from "./flags.ts";
import { askYesNo } from "./terminal-prompt.ts";

export interface StartOptions extends Pick<SessionOptions, "onEvent" | "approve"> {
  /** Someone is at the terminal to answer the questions of a first run. */
  interactive: boolean;
}

/** Opens a frontend's session, first settling the project's trust and, on a first run, the route. */
export async function startSession(
  flags: RunFlags,
  context: Context,
  { interactive, ...options }: StartOptions,
): Promise<{ session: Session; config: Config }> {
  const { env, cwd } = context;
  const notify: Notify = (level, text) => options.onEvent({ type: "notice", level, text });
  const open = async (config: Config) => ({
    config,
    session: await openSession({ ...options, config, resume: flags.resume, persist: flags.persist }),
  });

  const askTrust = interactive ? (request: TrustRequest) => askToTrust(request, context) : undefined;
  const config = await loadConfig({ env, cwd, flags, notify, askTrust });
  try {
    return await open(config);
  } catch (error) {
    if (!(error instanceof NoRoute && interactive)) throw error;
    const { chooseFirstRoute } = await import("./first-run.ts");
    await chooseFirstRoute(config, context);
    return open(await loadConfig({ env, cwd, flags, notify() {} }));
  }
}

function askToTrust({ folder, wants, changed }: TrustRequest, context: Context): Promise<boolean> {
  const lead = changed ? `${folder} has changed since you trusted it. It wants to:` : `${folder} wants to:`;
  context.stderr.write(harmless(`${lead}\n${wants.map((want) => `  - ${want}\n`).join("")}`));
  return askYesNo("Trust this folder?", context);
}
