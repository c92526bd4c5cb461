import { join, relative } from "node:path";
import { expect, test, vi } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { resolvePaths } from "../../../cli/config/paths.ts";
import { PermissionRules } from "../../../cli/safety/permission-rules.ts";
import { loadUserRules } from "../../../cli/safety/user-rules.ts";
import { testConfig } from "../../support/config.ts";
import { machine, writeFiles } from "../../support/machine.ts";

const settingsIn = (folder, settings) => ({
  [`${folder}/.polycode/settings.json`]: JSON.stringify(settings),
});

function repository(files) {
  const user = machine({ files: { ".git/HEAD": "", "apps/web/a": "", ...files } });
  const from = (folder, options = {}) =>
    loadConfig({ env: user.env, cwd: join(user.cwd, folder), notify() {}, ...options });
  return { root: user.cwd, from };
}

test("the root's rules, hooks and folders mean the same from a subfolder", async () => {
  const { root, from } = repository(
    settingsIn(".", {
      permissions: {
        deny: ["read_file:apps/web/keys/**"],
        allow: ["write_file:docs/**", "fetch_url:a.example/x/*"],
      },
      hooks: { preToolUse: [{ command: "./check.sh" }] },
      sandbox: { writable: ["out"] },
    }),
  );
  const config = await from("apps/web", { flags: { trustProject: true } });
  const { permissions, hooks, sandbox } = config.settings;
  const [allow, deny] = (["allow", "deny"] as const).map(
    (kind) => new PermissionRules(kind, config, permissions[kind]),
  );
  expect(deny.forPath("read", join(root, "apps/web/keys/a"))).toBeDefined();
  expect(allow.forPath("write", join(root, "docs/a"))).toBeDefined();
  expect(allow.forPath("write", join(root, "apps/web/docs/a"))).toBeUndefined();
  expect(permissions.allow).toContain("fetch_url:a.example/x/*");
  expect([hooks.preToolUse[0].cwd, sandbox.writable]).toEqual([root, [join(root, "out")]]);
});

test("trust given at the root holds below it, and covers no subfolder's own files", async () => {
  const { root, from } = repository({
    ...settingsIn(".", { permissions: { mode: "edits" }, limits: { maxSteps: 7 } }),
    ...settingsIn("apps", { permissions: { mode: "auto" }, limits: { maxSteps: 9 } }),
  });
  await from(".", { askTrust: async () => true });
  const askTrust = vi.fn().mockResolvedValue(false);
  const { settings } = await from("apps/web", { askTrust });
  expect([settings.permissions.mode, settings.limits.maxSteps]).toEqual(["edits", 9]);
  expect(askTrust.mock.calls).toEqual([[expect.objectContaining({ folder: join(root, "apps") })]]);
});

test("the servers of the root's .mcp.json need trust", async () => {
  const { from } = repository({ ".mcp.json": '{"servers": {"db": {"command": "db-server"}}}' });
  const askTrust = vi.fn().mockResolvedValue(false);
  await from("apps/web", { askTrust });
  expect(askTrust.mock.calls[0][0].wants).toEqual(['start the MCP server db: {"command":"db-server"}']);
});

test("a home that is kept in git is nobody's project", async () => {
  const user = machine({ homeFiles: { ".git/HEAD": "", "notes/a": "" } });
  const cwd = join(user.userHome, "notes");
  expect((await loadConfig({ env: user.env, cwd, notify() {} })).root).toBe(cwd);
});

test("a new home follows XDG, and an existing one stays", () => {
  const { cwd, env, userHome, home } = machine();
  const folders = (more) => {
    const paths = resolvePaths({ cwd, env: { ...env, ...more } });
    return [paths.configHome, paths.home, paths.cacheHome].map((path) => relative(userHome, path));
  };
  const xdg = { XDG_CONFIG_HOME: join(userHome, ".config"), XDG_CACHE_HOME: join(userHome, "c") };
  const single = [".polycode", ".polycode", ".polycode/cache"];
  expect(folders({ XDG_CONFIG_HOME: "relative" })).toEqual(single);
  expect(folders({ ...xdg, POLYCODE_HOME: home })).toEqual(single);
  expect(folders(xdg)).toEqual([".config/polycode", ".local/share/polycode", "c/polycode"]);
  writeFiles(userHome, { ".config/polycode/settings.json": "{}" });
  expect(folders({})[0]).toBe(".config/polycode");
  writeFiles(userHome, { ".polycode/settings.json": "{}" });
  expect(folders(xdg)).toEqual(single);
});

test("a file that is not UTF-8 is refused by name", async () => {
  const latin1 = (text) => Buffer.from(text, "latin1");
  const files = { ".polycode/settings.json": latin1('{"permissions": {"deny": ["read_file:privé"]}}') };
  await expect(testConfig({ files })).rejects.toThrow(/settings\.json: the file is not UTF-8/);
  const { config } = await testConfig({ homeFiles: { ".polycode/rules.yaml": latin1("paths: [privé]") } });
  await expect(loadUserRules(config, false)).rejects.toThrow(/rules\.yaml: the file is not UTF-8/);
});

test("an invisible character in a rule is pointed out", async () => {
  const { config, notices, notify } = await testConfig({
    settings: { permissions: { deny: ["read_file:\u200b.env", "bash:rm *"] } },
    homeFiles: { ".polycode/rules.yaml": "commands: ['^git\u00a0push']" },
  });
  await loadUserRules(config, false, notify);
  expect(notices).toEqual([
    expect.stringContaining('settings.json: the rule "read_file:<U+200B>.env"'),
    expect.stringContaining('rules.yaml: the rule "^git<U+00A0>push"'),
  ]);
});
