import { sep } from "node:path";
import { version } from "../../../package.json";
import type { Paths } from "../../config/config.ts";
import type { Session } from "../../session/session.ts";

export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 1 ? 4 : 2)}`;
}

/** Advice that was written for the command line, where the REPL has a shorter way. */
export function inReplTerms(message: string): string {
  return message.replace(/`polycode login`|polycode login(?! --)/g, "/key");
}

export const TITLE = `polycode ${version}`;

export function routeOf({ route, config }: Session): string {
  return `${route.provider} · ${route.model} (${fromHome(route.source, config)})`;
}

export function folderOf({ config }: Session): string {
  return fromHome(config.cwd, config);
}

/** A path inside the user's home, written with `~`. */
function fromHome(path: string, { userHome }: Paths): string {
  return `${path}${sep}`.startsWith(`${userHome}${sep}`) ? `~${path.slice(userHome.length)}` : path;
}
