import type { TurnDigest } from "../../shared/agent/events.ts";
import { withIndex } from "./log-index.ts";

/** The newest few hundred finished turns in this folder, oldest first. Imported turns are never among them. */
export function recentTurns(options: { home: string; cwd: string; exceptSession?: string }): TurnDigest[] {
  return withIndex(options.home, (index) => index.project(options.cwd).turns)
    .filter(({ session }) => session !== options.exceptSession)
    .map(({ session, ...turn }) => turn);
}
