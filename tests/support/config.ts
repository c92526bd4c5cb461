import { resolve } from "node:path";
import type { Flags } from "../../cli/config/flags.ts";
import { mergeSettings } from "../../cli/config/layers.ts";
import { loadConfig } from "../../cli/config/load.ts";
import type { SomeSettings } from "../../cli/config/settings.ts";
import { machine } from "./machine.ts";

/**
 * A real `Config` on a new `machine()`. `settings` become the home `settings.json`, and `notices` collects what
 * `notify` was told. The session starts in `folder`, from the project's root.
 */
export async function testConfig({
  files = {},
  homeFiles = {},
  env = {},
  flags = {} as Flags,
  settings = undefined as SomeSettings | undefined,
  askTrust = undefined,
  folder = ".",
} = {}) {
  const settingsFile = settings && { ".polycode/settings.json": JSON.stringify(settings) };
  const user = machine({ files, homeFiles: { ...settingsFile, ...homeFiles }, env });
  const notices: string[] = [];
  const notify = (_level, text) => void notices.push(text);
  const config = await loadConfig({ env: user.env, cwd: resolve(user.cwd, folder), flags, notify, askTrust });
  return { ...user, config, notices, notify };
}

/** The settings of a user who has set these and nothing else. */
export const withDefaults = (settings) => mergeSettings([settings]);
