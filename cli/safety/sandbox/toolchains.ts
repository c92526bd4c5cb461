// What builds need from outside the project. The rest of the home folder does not exist for a command.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { namesSecret } from "../../../shared/secret-files.ts";
import { redact } from "../../../shared/secrets.ts";
import type { Config } from "../../config/config.ts";
import { expandHome } from "../../config/paths.ts";
import { isInside } from "../../system/file-tree.ts";
import { readText } from "../../system/files.ts";
import { pathsIn } from "../git.ts";
import { realPath } from "../places.ts";

const names = (text: string) => text.trim().split(/\s+/);

const SYSTEM = names(`
  /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /sys /snap /nix/store /nix/var/nix/profiles
  /gnu/store /run/current-system /run/opengl-driver /home/linuxbrew/.linuxbrew /var/cache/fontconfig /var/lib/dpkg
  /var/lib/apt /var/lib/rpm /var/lib/ca-certificates /var/lib/gems /var/lib/snapd/snap /var/lib/texmf`);

/** Programs, and the skills whose scripts a model may run. */
const PROGRAMS = names(`
  .nvm .volta .fnm .asdf .tool-versions .nodenv .pyenv .rbenv .rvm .gem .rustup .sdkman .jdks .ghcup .opam .dotnet
  .nix-profile .cargo/bin .bun/bin .deno/bin go/bin .local/bin .local/lib .local/pipx .virtualenvs .conda/envs
  miniconda3 miniforge3 anaconda3 Android/Sdk .gradle/jdks .config/mise .local/state/mise .local/share/mise
  .local/share/fnm .local/share/gem .local/share/pipx .local/share/uv/python .local/share/uv/tools
  .local/share/virtualenvs .cache/ms-playwright .cache/puppeteer .cache/Cypress .cache/huggingface/hub
  .agents/skills .claude/skills .config/git/ignore .config/git/attributes .ssh/known_hosts .ssh/config`);
const PATH_VARIABLE =
  /^(?:(?:JAVA|ANDROID|RUSTUP|VOLTA|GEM|PNPM)_HOME|(?:PYENV|RBENV|DOTNET|ANDROID_SDK)_ROOT|GOROOT|NVM_DIR|VIRTUAL_ENV|CONDA_PREFIX|PLAYWRIGHT_BROWSERS_PATH|PIP_FIND_LINKS|\w*(?:CA_?(?:CERTS|BUNDLE|INFO)|_CERT|CERT_FILE|CERT_DIR))$/i;

/** Folders in which tools keep locks, logs and caches. A session gets empty ones. */
const SCRATCH = names(`
  .cache .npm .yarn .bun/install .cargo .gradle .m2 .nuget go .local/share/pnpm .local/state .config/go`);

/** Downloads and build caches, which a build would otherwise have to fetch again. */
const STORES = names(`
  .npm/_cacache .yarn/berry .bun/install/cache .local/share/pnpm/store .cargo/registry .cargo/git go/pkg/mod
  .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper .nuget/packages .cache/pip .cache/uv .cache/pypoetry
  .cache/go-build .cache/yarn .cache/pnpm .cache/node .cache/node-gyp .cache/deno .cache/composer .cache/coursier`);

/** These name registries and the user, and often credentials too. A command gets a copy without those. */
const SETTINGS = names(`
  .gitconfig .config/git/config .npmrc .yarnrc .yarnrc.yml .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml
  .cargo/config.toml .cargo/config .config/go/env .gemrc`);

/** The variables that move a folder or file of the home, the most particular first. */
const MOVED_BY = Object.entries({
  ".cache/pip": "PIP_CACHE_DIR",
  ".cache/uv": "UV_CACHE_DIR",
  ".cache/go-build": "GOCACHE",
  "go/pkg/mod": "GOMODCACHE",
  ".config/pip/pip.conf": "PIP_CONFIG_FILE",
  ".cache": "XDG_CACHE_HOME",
  ".config": "XDG_CONFIG_HOME",
  ".local/share": "XDG_DATA_HOME",
  ".local/state": "XDG_STATE_HOME",
  ".npm": "npm_config_cache",
  ".npmrc": "npm_config_userconfig",
  ".gitconfig": "GIT_CONFIG_GLOBAL",
  ".cargo": "CARGO_HOME",
  ".gradle": "GRADLE_USER_HOME",
  go: "GOPATH",
});

export interface Toolchains {
  readable: string[];
  scratch: string[];
  stores: string[];
  /** Texts by path. */
  settings: Map<string, string>;
}

export function findToolchains(config: Config): Toolchains {
  const { env, root, userHome } = config;
  const locate = (name: string) => {
    const [start = "", variable = ""] = MOVED_BY.find(([start]) => `${name}/`.startsWith(`${start}/`)) ?? [];
    const moved = (env[variable] ?? env[variable.toUpperCase()])?.split(delimiter)[0];
    return moved && isAbsolute(moved) ? join(moved, name.slice(start.length)) : join(userHome, name);
  };
  const keptApart = [userHome, root, "/tmp"].map(realPath);
  const isTooWide = (path: string) => {
    const real = realPath(path);
    return keptApart.some((each) => isInside(real, each));
  };
  const { settings, referred } = copySettings(SETTINGS.map(locate), userHome);
  const named = Object.entries(env).flatMap(([name, value = ""]) => (PATH_VARIABLE.test(name) ? value : []));
  const readable = [...SYSTEM, ...PROGRAMS.map(locate), ...named, ...referred, ...installations(config)];
  return {
    readable: [...new Set(readable)].filter(
      (path) => isAbsolute(path) && existsSync(path) && !isTooWide(path),
    ),
    scratch: SCRATCH.map(locate).filter((path) => !isTooWide(path)),
    stores: STORES.map(locate).filter((path) => !isTooWide(path)),
    settings,
  };
}

/** The folders of PATH, what their links lead to, and the installations that these are part of. */
function installations({ env, userHome }: Config): string[] {
  const folders = (env.PATH ?? "")
    .split(delimiter)
    .filter((path) => isAbsolute(path) && !/^(?:\/usr)?\/s?bin/.test(path));
  // A profile may link to thousands of programs, and a mount for each would take seconds.
  const isShown = (path: string) => SYSTEM.some((folder) => path.startsWith(`${folder}/`));
  const linked = folders
    .flatMap(linksIn)
    .map(realPath)
    .filter((path) => !isShown(path));
  const around = (bin: string): string[] => {
    const parent = dirname(bin);
    const has = (name: string) => existsSync(join(parent, name));
    const isProject = has(".git") && !basename(parent).startsWith(".");
    const isInstallation = /^(?:bin|shims)$/.test(basename(bin)) && ["lib", "libexec", "installs"].some(has);
    return isInstallation && !isProject && parent !== join(userHome, ".local") ? [parent] : [];
  };
  return [
    ...folders,
    ...linked.map((path) => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path),
    ...[...new Set([...folders, ...folders.map(realPath), ...linked.map(dirname)])].flatMap(around),
  ];
}

function linksIn(folder: string): string[] {
  try {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    return links.map(({ name }) => join(folder, name)).filter(isFile);
  } catch {
    return [];
  }
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Follows git's includes, without which a commit might be made under the wrong name. */
function copySettings(files: string[], userHome: string) {
  const settings = new Map<string, string>();
  const referred: string[] = [];
  const queue = new Set(files);
  for (const file of queue) {
    const text = (isFile(file) && readText(file)) || "";
    const paths = (key: RegExp) =>
      pathsIn(text, key).map((path) => resolve(dirname(file), expandHome(path, userHome)));
    for (const included of paths(/^path$/i)) queue.add(included);
    referred.push(
      ...paths(/^(?:excludesfile|attributesfile|template(?:dir)?|hookspath|cafile|cert|sslcainfo)$/i),
    );
    if (text) settings.set(file, withoutCredentials(text));
  }
  return { settings, referred };
}

function withoutCredentials(text: string): string {
  const isPlain = (line: string) => {
    const name = /^[^=]*(?==)|^\s*\S+/.exec(line)?.[0] ?? "";
    const isCredential = !name.trim().startsWith("[") && namesSecret(name) && !/signingkey/i.test(name);
    return !isCredential && !/^\s*[#;]|header/i.test(line) && redact(line) === line;
  };
  return text
    .replace(/(?<=https?:\/\/)[^\s/]*@/g, "")
    .split("\n")
    .filter(isPlain)
    .join("\n");
}
