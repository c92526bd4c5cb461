import { sep } from "node:path";
import { version } from "../../../package.json";
import type { Session } from "../../session/session.ts";

export function counted(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 1 ? 4 : 2)}`;
}

export const TITLE = `polycode ${version}`;

export function routeOf({ route }: Session): string {
  return `${route.provider} · ${route.model} (${route.source})`;
}

export function folderOf({ config: { cwd, userHome } }: Session): string {
  return `${cwd}${sep}`.startsWith(`${userHome}${sep}`) ? `~${cwd.slice(userHome.length)}` : cwd;
}
