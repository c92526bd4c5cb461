import { statSync } from "node:fs";
import { delimiter, join, relative, resolve, sep } from "node:path";
import type { Config } from "../config/config.ts";
import { expandHome } from "../config/paths.ts";
import { followLinks, isInside } from "../system/file-tree.ts";
import { readText } from "../system/files.ts";
import { findProgram } from "../system/process/find-program.ts";

const KEY_FILES = ["secrets.env", "install.json", "mcp-logins.json"];
const HOME_SECRETS = [
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".config/gcloud",
  ".config/gh/hosts.yml",
  ".docker/config.json",
  ".netrc",
  ".git-credentials",
  ".pypirc",
  ".npmrc",
  ".pgpass",
  ".my.cnf",
  ".vault-token",
  ".password-store",
  ".cargo/credentials",
  ".cargo/credentials.toml",
  ".gem/credentials",
  ".gradle/gradle.properties",
  ".m2/settings.xml",
  ".config/git/credentials",
  ".local/share/keyrings",
  ".cache/huggingface/token",
  ".terraform.d/credentials.tfrc.json",
  ".claude/.credentials.json",
  ".codex/auth.json",
  ".agents/models.json",
  "Library/Keychains",
  "_netrc",
  "AppData/Roaming/gnupg",
  "AppData/Roaming/gcloud",
  "AppData/Roaming/GitHub CLI/hosts.yml",
];
const SYSTEM_SECRET =
  /^(?:\/private)?\/etc\/(?:(?:passwd|g?shadow|master\.passwd|sudoers(?:\.d)?|ssl\/private)-?(?:\/|$)|ssh\/ssh_host_\w+_key$)|^\/proc\/.+\/environ$|\/\.ssh(?:\/|$)/;
const KEY_NAME = /(?:^|[\\/])id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?$|\.ppk$/i;
const MAYBE_KEY_NAME = /\.(?:pem|key|p8)$/i;
const MAX_PATH = 4096;
const MAX_KEY_BYTES = 100_000;

/** In a project's folder: what configures polycode or another agent, and husky's git hooks. */
export const PROJECT_SETTINGS = [
  ".polycode",
  ".mcp.json",
  ".agents/mcp.json",
  ".agents/models.json",
  ".agents/speakmcp-settings.json",
  ".agents/dotagents-settings.json",
  ".claude/settings.json",
  ".claude/settings.local.json",
  ".claude/hooks",
  ".husky",
];
const GIT_RIGHTS =
  /^\.git$|(?:^|\/)\.git\/(?:(?:modules|worktrees)\/.+\/)?(?:hooks(?:\/|$)|(?:config(?:\.worktree)?|commondir)$)/;
/** What a shell or a desktop runs at its start, if it is there. */
export const STARTUP_FILES =
  ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshenv .zprofile .zshrc .zlogin .xprofile .gitconfig .config".split(
    " ",
  );

/** Whether an entry of the home folder holds the user's settings or personal files, as opposed to work. */
export function isPersonal(name: string): boolean {
  return /^(?:\.|(?:Desktop|Documents|Downloads|Library|Movies|Music|Pictures|Videos|bin)$)/.test(name);
}

/** Whether writing here could give the agent more rights, or run code outside the sandbox later. */
export function grantsRights(path: string): boolean {
  const folded = fold(path);
  return (
    GIT_RIGHTS.test(folded) ||
    /(?:^|\/)\.(?:agents|gitconfig)$/.test(folded) ||
    PROJECT_SETTINGS.some((name) => `/${folded}/`.includes(`/${name}/`))
  );
}

/** Never from a project's own folders, where a command could have put it. */
export function findOutsideProject({ env, root }: Config, name: string): string | undefined {
  const folders = (env.PATH ?? env.Path)
    ?.split(delimiter)
    .filter((folder) => root === "/" || !isInside(root, folder));
  return findProgram(name, { PATH: folders?.join(delimiter) });
}

export function withSlashes(path: string): string {
  return sep === "/" ? path : path.replaceAll(sep, "/");
}

/** As macOS and Windows compare paths. On Linux this can only make a rule stricter. */
export function fold(path: string): string {
  // macOS shows the user's files under this folder too, and takes "é" for "e" with an accent.
  return withSlashes(path)
    .toLowerCase()
    .normalize()
    .replace(/^\/system\/volumes\/data(?=\/)/, "");
}

/** Where links lead. A word that cannot be a path stays as it is. */
export function realPath(path: string): string {
  if (path.length > MAX_PATH) return path;
  try {
    return followLinks(path);
  } catch {
    return path;
  }
}

/** By its name, or by its content where the name is also used for certificates and other things. */
export function isPrivateKeyFile(path: string): boolean {
  if (KEY_NAME.test(path)) return true;
  if (!MAYBE_KEY_NAME.test(path)) return false;
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_KEY_BYTES) return false;
    return /^-----BEGIN [A-Z0-9 ]*PRIVATE KEY/m.test(readText(path) ?? "");
  } catch {
    return false;
  }
}

/** The parts of this machine that the built-in rules care about. All take absolute paths. */
export interface Places {
  /** False when the session was started in the home folder or above it. */
  hasProject: boolean;
  /** The folders and files in the user's home that hold secrets. */
  secrets: string[];
  /** The scripts that hooks run. */
  hookScripts: string[];
  isSecret(path: string): boolean;
  isProtected(path: string): boolean;
  /** Without a project, whether it is among the settings or personal folders of the home. */
  isPersonal(path: string): boolean;
}

export function findPlaces({ cwd, root, home, configHome, cacheHome, userHome, settings }: Config): Places {
  const own = [...new Set([home, configHome, cacheHome])].flatMap((folder) =>
    isInside(realPath(folder), cwd) ? KEY_FILES.map((name) => join(folder, name)) : folder,
  );
  const secrets = [...own, ...HOME_SECRETS.map((name) => join(userHome, name))];
  const prefixes = [...new Set([...secrets, ...secrets.map(realPath)])].map((path) => `${fold(path)}/`);
  const hookScripts = Object.values(settings.hooks)
    .flatMap((hooks) => hooks ?? [])
    .flatMap(({ command, cwd: folder = "." }) =>
      (command.match(/[^\s"';|&<>]+/g) ?? [])
        .filter((word) => /\.(?:sh|bash|[cm]?[jt]s|py|rb|pl|ps1|cmd|bat)$|^\.\/[^.]+$/.test(word))
        .map((word) => realPath(resolve(cwd, folder, expandHome(word, userHome)))),
    );
  const realHome = realPath(userHome);
  const hasProject = !isInside(root, realHome);
  return {
    hasProject,
    isPersonal: (path) =>
      !hasProject && isInside(realHome, path) && isPersonal(relative(realHome, path).split(sep)[0] ?? ""),
    secrets,
    hookScripts,
    isSecret(path) {
      const folded = fold(path);
      // Windows resolves /etc/passwd against the current drive.
      const isSystem = SYSTEM_SECRET.test(folded.replace(/^[a-z]:/, ""));
      return isSystem || prefixes.some((prefix) => `${folded}/`.startsWith(prefix));
    },
    isProtected: (path) =>
      grantsRights(isInside(root, path) ? relative(root, path) : path) || hookScripts.includes(path),
  };
}
