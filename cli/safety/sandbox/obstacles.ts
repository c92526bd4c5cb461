// Tells from what a command printed whether the sandbox stood in its way. A wrong guess costs only a question.
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { oneLine } from "../../../shared/terminal-text.ts";
import type { Config } from "../../config/config.ts";
import { expandHome } from "../../config/paths.ts";
import { realPath } from "../places.ts";

const MAX_PATHS = 200;

/** What a program says, what that means here, and the setting that would allow it. */
const SIGNS: [RegExp, string, string?][] = [
  [
    /(?:write config file|unable to write upstream).*(?:busy|upstream)/i,
    "keeps git's config read-only, except for a git command in the line itself",
  ],
  [
    /gpg failed to sign|gpg: .*(?:no secret key|can't create directory)/i,
    "hides GnuPG's keys and agent",
    'add "~/.gnupg" to sandbox.writable, and the path from `gpgconf --list-dirs agent-socket` to sandbox.readable',
  ],
  [
    /Permission denied \(publickey|Couldn't (?:load public key|get agent socket)|connect(?:ing|ion) to (?:your authentication )?agent/i,
    "hides SSH keys and the SSH agent",
    'add "$SSH_AUTH_SOCK", and a signing key\'s .pub file, to sandbox.readable',
  ],
  [
    /could not read (?:Username|Password)|gh auth login|\bE401\b|ENEEDAUTH|401 Unauthorized for|Unable to locate credentials/,
    "hides saved credentials",
    "add the file that holds them to sandbox.readable",
  ],
  [
    /read-only file system|\bEROFS\b|Device or resource busy|\bEBUSY\b/i,
    "allows writes only in the project, and not to its hooks or settings",
    "add the path to sandbox.writable",
  ],
  [/no new privileges/, "does not let a command become root"],
];
const NOT_THERE =
  /no such file|not found|not exist|ENOENT|EACCES|permission denied|cannot|can't|could not|unable to|failed to/i;
const NO_NETWORK =
  /network is unreachable|could not resolve|ENOTFOUND|EAI_AGAIN|ENETUNREACH|name resolution/i;
const PATH = /(?<![\w:/.~-]|:\/)(?:~|\.\.)?\/[\w.@+/-]+|(?<=unix:\/\/)[\w./-]+/g;

export interface Obstacle {
  /** Completes "The sandbox …". */
  what: string;
  /** Completes "To allow it, …". */
  remedy?: string;
}

export function findObstacle(
  { command, output, failed }: { command: string; output: string; failed: boolean },
  { cwd, env, userHome, settings }: Config,
  isHidden: (path: string) => boolean,
): Obstacle | undefined {
  // A command that succeeds may only be showing such words, as a search of this file would.
  const said = failed ? output : (output.match(/^(?:error|fatal|npm error|[\w./-]+): .*/gm) ?? []).join("\n");
  const [, what, remedy] = SIGNS.find(([sign]) => sign.test(said)) ?? [];
  if (what) return { what, remedy };
  if (!settings.sandbox.network && NO_NETWORK.test(said))
    return { what: "has no network", remedy: "set sandbox.network to true" };
  if (
    /\bp?kill(?:all)?\b/.test(command) &&
    (/no such process|no process found/i.test(said) || (failed && /pkill/.test(command)))
  )
    return { what: "shows only the processes that commands of this session started" };
  if (!NOT_THERE.test(said)) return undefined;
  const spelledOut = command.replace(/\$\{?(\w+)\}?/g, (whole, name: string) => env[name] ?? whole);
  const hidden = (`${said}\n${spelledOut}`.match(PATH) ?? [])
    .slice(0, MAX_PATHS)
    .map((path) => realPath(resolve(cwd, expandHome(path.replace(/\.$/, ""), userHome))))
    // A word such as /media is more often part of a URL.
    .find((path) => dirname(path) !== "/" && existsSync(path) && isHidden(path));
  return hidden
    ? { what: `hides ${oneLine(hidden, 200)}`, remedy: "add the path to sandbox.readable" }
    : undefined;
}
