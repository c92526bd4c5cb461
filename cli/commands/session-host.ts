import { createHost, type Host, type HostOptions } from "../other-agents/host.ts";
import type { Context } from "./command.ts";
import { printNotices } from "./command.ts";

/** What `session`, `active` and `completion` work with. Our own agent loads only if it has a turn to run. */
export function hostFor({ env, cwd, stderr }: Context, more?: Pick<HostOptions, "signal" | "onLine">): Host {
  return createHost({
    env,
    cwd,
    ...more,
    notify: printNotices({ stderr }),
    openSession: async (options) => (await import("../session/open.ts")).openSession(options),
  });
}
