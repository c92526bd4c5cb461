// The project is the repository: every folder from its root down to the working folder may hold settings.
import { realpathSync } from "node:fs";
import { isAbsolute, posix, resolve, sep } from "node:path";
import type { Notify } from "../../shared/agent/events.ts";
import { foldersDownTo } from "../system/file-tree.ts";
import { ifExists } from "../system/files.ts";
import { readClaudeSettings } from "./claude-settings.ts";
import type { Env, Paths, ProjectFolder } from "./config.ts";
import type { Flags } from "./flags.ts";
import { type Layer, mergeSettings, readAgentsSettings, readSettings } from "./layers.ts";
import { mcpFilesIn } from "./mcp-servers.ts";
import { expandHome, findPath } from "./paths.ts";
import type { SomeSettings } from "./settings.ts";
import { toolMeant } from "./tool-names.ts";
import { type AskTrust, decideTrust, withoutTrust } from "./trust.ts";

type Options = Paths & { env: Env; flags: Flags; notify: Notify; askTrust?: AskTrust };

/** Home's files, then those of each project folder, cut down to what its own trust allows. */
export async function readLayers(options: Options): Promise<{ layers: Layer[]; project: ProjectFolder[] }> {
  const { cwd, root, home, configHome, userHome, env, flags, notify } = options;
  const homeAgentsFolder = findPath(userHome, ".agents");
  const homeAgents = readAgentsSettings(homeAgentsFolder, notify);
  const layers = present([homeAgents, readSettings(findPath(configHome, "settings.json"), notify)]);
  const homeClaudeFolder = env.CLAUDE_CONFIG_DIR || findPath(userHome, ".claude");
  layers.push(...readClaudeSettings(homeClaudeFolder, notify));
  const project: ProjectFolder[] = [];

  for (const path of foldersDownTo(cwd, root)) {
    const agentsFolder = unlessSame(findPath(path, ".agents"), homeAgentsFolder);
    const ownFolder = unlessSame(findPath(path, ".polycode"), home);
    const settingsFile = ownFolder && findPath(ownFolder, "settings.json");
    const agents = readAgentsSettings(agentsFolder, notify);
    const own = present([agents, readSettings(settingsFile, notify)]);
    const mcpFiles = mcpFilesIn(path, agentsFolder);
    const modelsFile = agentsFolder && findPath(agentsFolder, "models.json");

    const earlier = mergeSettings(layers.map(({ settings }) => settings));
    const trusted =
      flags.trustProject ||
      (await decideTrust({ path, layers: own, mcpFiles, modelsFile }, earlier, options));
    // The .agents files merge shallowly, which lets a trusted workspace replace the home denylist.
    if (trusted && agents?.settings.shell?.deny) delete homeAgents?.settings.shell?.deny;
    const granted = own.map(({ source, settings }) => ({
      source,
      settings: trusted ? settings : withoutTrust(settings, earlier, flags),
    }));
    const allow = earlier.permissions.allowIn?.[path];
    // The policy reads the working folder's own, which grow during a session.
    if (allow && path !== cwd) granted.push({ source: "allowIn", settings: { permissions: { allow } } });
    layers.push(...granted.map((layer) => (path === cwd ? layer : seenFromBelow(layer, path, userHome))));
    layers.push(...readClaudeSettings(unlessSame(findPath(path, ".claude"), homeClaudeFolder), notify));
    project.push({ path, trusted, agentsFolder, settingsFile, mcpFiles, modelsFile });
  }
  return { layers, project };
}

function present(layers: (Layer | undefined)[]): Layer[] {
  return layers.filter((layer) => layer !== undefined);
}

/** In the home folder, the files are the user's own and no project's. */
function unlessSame(projectPath: string | undefined, homePath: string | undefined): string | undefined {
  const real = (path: string | undefined) => path && ifExists(() => realpathSync.native(path));
  return projectPath && real(projectPath) !== real(homePath) ? projectPath : undefined;
}

/** Ties relative paths to the folder whose settings they are. Deny rules need none of it: they hold from every folder. */
function seenFromBelow({ source, settings }: Layer, folder: string, userHome: string): Layer {
  const { permissions, sandbox, hooks = {} } = settings;
  const absolute = (path = ".") =>
    path.startsWith("$") ? path : resolve(folder, expandHome(path, userHome));
  function anchored(rule: string): string {
    const [, tool = "", pattern = ""] = /^([^:]*):\s*(.*)$/s.exec(rule) ?? [];
    const isRelativePath = pattern.slice(0, -1).includes("/") && !isAbsolute(expandHome(pattern, userHome));
    if (!isRelativePath || !/^(\w+_file|grep|glob|describe_image)$/.test(toolMeant(tool))) return rule;
    return `${tool}:${posix.join(folder.replaceAll(sep, "/"), pattern)}`;
  }
  const moved: SomeSettings = {
    permissions: { ...permissions, allow: permissions?.allow?.map(anchored) },
    sandbox: {
      ...sandbox,
      readable: sandbox?.readable?.map(absolute),
      writable: sandbox?.writable?.map(absolute),
    },
    hooks: Object.fromEntries(
      Object.entries(hooks).map(([event, list]) => [
        event,
        list?.map((hook) => ({ ...hook, cwd: absolute(hook.cwd) })),
      ]),
    ),
  };
  return { source, settings: { ...settings, ...moved } };
}
