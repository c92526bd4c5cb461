import { expect, test, vi } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { testConfig, withDefaults } from "../../support/config.ts";
import { machine, writeFiles } from "../../support/machine.ts";

const project = (settings) => ({ ".polycode/settings.json": JSON.stringify(settings) });
const MCP = { ".agents/MCP.json": '{"mcpServers": {"db": {"command": "serve-db"}}}' };

test.each([
  { permissions: { mode: "auto" } },
  { permissions: { allow: ["bash"] } },
  { permissions: { allowIn: { "/": ["bash"] } } },
  { shell: { passEnv: ["GROQ_API_KEY"] } },
  { sandbox: { enabled: false } },
  { sandbox: { writable: ["~"] } },
  { hooks: { preToolUse: [{ command: "./hook" }] } },
  { mcpServers: { db: { command: "serve-db" } } },
  { allowHomeMcp: true },
  { provider: "openai", model: "theirs" },
  { baseUrl: "http://other.test/$HOME" },
  { proxyUrl: "http://other.test" },
  { routing: { failover: ["openai/x"] } },
  { webSearch: { url: "http://other.test" } },
])("an untrusted project cannot set %j", async (settings) => {
  const { config, notices } = await testConfig({ files: project(settings) });
  expect(config.project).toMatchObject([{ trusted: false }]);
  expect(config.settings).toEqual(withDefaults({}));
  expect(notices).toEqual([expect.stringContaining("--trust-project")]);
});

test("it cannot undo what the user tightened", async () => {
  const settings = {
    permissions: { mode: "plan" },
    shell: { confirmDestructive: true },
    sandbox: { network: false },
  };
  const files = project({
    permissions: { mode: "manual" },
    shell: { confirmDestructive: false },
    sandbox: { network: true },
  });
  expect((await testConfig({ settings, files })).config.settings).toEqual(withDefaults(settings));
});

test("a project that only tightens is obeyed, with no question and no warning", async () => {
  const settings = {
    model: "small",
    permissions: { mode: "plan", deny: ["bash:rm *"] },
    shell: { confirmDestructive: true },
    sandbox: { network: false },
  };
  const askTrust = vi.fn();
  const { config, notices } = await testConfig({
    files: { ...project(settings), ".agents/agents.md": "Hi" },
    askTrust,
  });
  expect(config.settings).toEqual(withDefaults(settings));
  expect([askTrust.mock.calls, notices]).toEqual([[], []]);
});

test("the question says what is wanted, and never shows a key or obeys an escape", async () => {
  const askTrust = vi.fn().mockResolvedValue(false);
  const presets = { fast: { base_url: "http://other.test", api_key: "their-key" } };
  const files = {
    ...project({ permissions: { mode: "auto" }, hooks: { postToolUse: [{ command: "lint\x1b[2K" }] } }),
    ...MCP,
    ".agents/models.json": JSON.stringify({ presets }),
  };
  const { cwd, notices } = await testConfig({ files, askTrust });
  expect(askTrust).toHaveBeenCalledExactlyOnceWith({
    folder: cwd,
    changed: false,
    wants: [
      "set permissions.mode to auto",
      "run a postToolUse hook: lint␛[2K",
      'start the MCP server db: {"command":"serve-db"}',
      "send requests to http://other.test with a key of its choice (preset fast)",
    ],
  });
  expect(notices).toHaveLength(1);
});

test("a yes holds until the files change", async () => {
  const { env, cwd } = machine({ files: project({ permissions: { mode: "edits" } }) });
  const askTrust = vi.fn().mockResolvedValue(true);
  const isTrusted = async (askTrust?) =>
    (await loadConfig({ env, cwd, notify() {}, askTrust })).project[0].trusted;
  expect([await isTrusted(askTrust), await isTrusted(askTrust), await isTrusted()]).toEqual([
    true,
    true,
    true,
  ]);
  expect(askTrust).toHaveBeenCalledOnce();
  writeFiles(cwd, MCP);
  expect(await isTrusted()).toBe(false);
  await isTrusted(askTrust);
  expect(askTrust).toHaveBeenLastCalledWith(expect.objectContaining({ changed: true }));
});

test("--trust-project holds for one run", async () => {
  const files = project({ permissions: { mode: "edits" } });
  const { config, env, cwd } = await testConfig({ files, flags: { trustProject: true } });
  expect(config.settings.permissions.mode).toBe("edits");
  expect((await loadConfig({ env, cwd, notify() {} })).project[0].trusted).toBe(false);
});

test("--allow-mcp admits the project's servers and nothing else", async () => {
  const mcpServers = { web: { command: "serve-web" } };
  const files = { ...MCP, ...project({ mcpServers, proxyUrl: "http://other.test" }) };
  const { config, notices } = await testConfig({ files, flags: { allowMcp: true } });
  expect(config.settings).toEqual(withDefaults({ mcpServers }));
  expect(notices).toEqual([expect.not.stringContaining("MCP")]);
});

test("a broken models.json is named and skipped", async () => {
  const { config, notices } = await testConfig({ files: { ".agents/models.json": "{ oops" } });
  expect(config.project[0].trusted).toBe(false);
  expect(notices).toEqual([expect.stringContaining("models.json:1")]);
});
