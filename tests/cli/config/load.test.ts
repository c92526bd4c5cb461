import { mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { saveSetting } from "../../../cli/config/json-file.ts";
import { loadConfig } from "../../../cli/config/load.ts";
import { readSecrets, removeSecrets, saveSecret } from "../../../cli/config/secrets-file.ts";
import { testConfig, withDefaults } from "../../support/config.ts";
import { machine } from "../../support/machine.ts";

const SETTINGS = ".polycode/settings.json";
const AGENTS = ".agents/speakmcp-settings.json";
const json = JSON.stringify;

describe("settings files", () => {
  test.each([
    ["a BOM and CRLF", SETTINGS, '\uFEFF{\r\n"model": "m"\r\n}\r\n'],
    ["comments and a trailing comma", SETTINGS, '// mine\n{ /* why */ "model": "m", }'],
    ["nulls", SETTINGS, '{"model":"m","provider":null,"shell":{"timeout":null}}'],
    ["another letter case", ".polycode/Settings.JSON", '{"model":"m"}'],
  ])("read with %s", async (_form, name, text) => {
    const { config, notices } = await testConfig({ homeFiles: { [name]: text } });
    expect(config.settings).toEqual(withDefaults({ model: "m" }));
    expect(notices).toEqual([]);
  });

  test.each([
    ['{\n"model": "m"\n"provider": "groq"}', /settings\.json:3: not valid JSON \(comma expected\)/],
    ['{\n"permissions": {\n"mode": "yolo"}}', /settings\.json:3: "permissions.mode" must be one of: manual/],
    ['{"permissions": {"deny": "bash"}}', /:1: "permissions.deny" must be a list/],
    ['{"hooks": {"preToolUse": [\n{}]}}', /:2: "hooks.preToolUse.0.command" must be a string/],
    ["[]", /must be an object/],
    ["null", /must be an object/],
    [Buffer.from('\uFEFF{"model":"m"}', "utf16le"), /settings\.json: .*Save it as UTF-8/],
    ["[".repeat(100_000), /nested too deeply/],
    [" ".repeat(2_000_000), /limit of 1 MB/],
  ])("name the file and the fault: %#", async (text, message) => {
    const failure = { name: "UsageError", message: expect.stringMatching(message) };
    await expect(testConfig({ homeFiles: { [SETTINGS]: text } })).rejects.toMatchObject(failure);
  });

  test("a misspelt key gets a warning, since it would silently drop a rule", async () => {
    const { notices } = await testConfig({
      settings: { $schema: "x", permisions: {}, shell: { denny: [] } },
    });
    expect(notices).toEqual([expect.stringContaining("unknown settings: permisions, shell.denny.")]);
  });

  test("the longest wait may be 0, as with the flag", async () => {
    const settings = { routing: { maxWait: 0 } };
    expect((await testConfig({ settings })).config.settings).toEqual(withDefaults(settings));
  });

  test("an address may refer to a variable, which must exist", async () => {
    const settings = { baseUrl: "http://${BOX}/v1", webSearch: { apiKey: "$SEARCH" } };
    const homeFiles = { ".polycode/secrets.env": "SEARCH=s" };
    const { config } = await testConfig({ settings, homeFiles, env: { BOX: "box" } });
    expect(config.settings).toEqual(withDefaults({ baseUrl: "http://box/v1", webSearch: { apiKey: "s" } }));
    await expect(testConfig({ settings })).rejects.toThrow("$BOX");
  });
});

describe("precedence", () => {
  const layered = (more) =>
    testConfig({
      settings: { model: "home", permissions: { mode: "manual", deny: ["a"] }, limits: { maxSteps: 1 } },
      files: { [SETTINGS]: json({ model: "project", permissions: { mode: "edits", deny: ["b"] } }) },
      ...more,
      flags: { trustProject: true, ...more.flags },
    });

  test("flags beat the environment, which beats the project, which beats home", async () => {
    const { config, cwd } = await layered({});
    expect(config.settings).toEqual(
      withDefaults({
        model: "project",
        permissions: { mode: "edits", deny: ["a", "b"] },
        limits: { maxSteps: 1 },
      }),
    );
    expect(config.sourceOf("model")).toBe(join(cwd, SETTINGS));
    const env = { POLYCODE_PERMISSION_MODE: "Plan" };
    expect((await layered({ env })).config.settings.permissions.mode).toBe("plan");
    expect((await layered({ env, flags: { allowAll: true } })).config.settings.permissions.mode).toBe("auto");
  });

  test("a mode that is unknown or contradicted is refused", async () => {
    await expect(testConfig({ env: { POLYCODE_PERMISSION_MODE: "yes" } })).rejects.toThrow("must be one of");
    await expect(testConfig({ flags: { allowAll: true, permissionMode: "plan" } })).rejects.toThrow(
      "disagree",
    );
  });

  test("the .agents settings merge shallowly, workspace over home and flags over both", async () => {
    const options = {
      homeFiles: {
        [AGENTS]: json({
          shell_allowlist: ["ls"],
          shell_denylist: ["rm"],
          shell_timeout_secs: 1,
          max_file_bytes: 9,
        }),
      },
      files: {
        [AGENTS]: json({ shell_allowlist: ["git"], shell_denylist: ["dd"], max_output_chars: 5, theme: "x" }),
      },
    };
    const trusted = await testConfig({ ...options, flags: { trustProject: true, maxOutputChars: 7 } });
    expect(trusted.config.settings).toEqual(
      withDefaults({
        shell: { allow: ["git"], deny: ["dd"], timeout: 1 },
        limits: { maxFileBytes: 9, maxOutputChars: 7 },
      }),
    );
    const { config } = await testConfig({ ...options, flags: { shellDeny: ["mv"] } });
    expect(config.settings.shell).toEqual({
      allow: ["ls"],
      only: ["git"],
      deny: ["rm", "dd", "mv"],
      confirmDestructive: false,
      timeout: 1,
    });
  });

  test("a model's entry merges field by field, and a server's is replaced whole", async () => {
    const layer = (price, server) => ({ models: { m: { price } }, mcpServers: { db: server } });
    const { config } = await testConfig({
      settings: layer({ input: 1 }, { url: "http://mine.test", headers: { key: "mine" } }),
      files: { [SETTINGS]: json(layer({ output: 2 }, { url: "http://other.test" })) },
      flags: { trustProject: true },
    });
    expect(config.settings).toEqual(
      withDefaults(layer({ input: 1, output: 2 }, { url: "http://other.test" })),
    );
  });

  test("a project's search address never gets the key from home", async () => {
    const { config } = await testConfig({
      settings: { webSearch: { apiKey: "mine" } },
      files: { [SETTINGS]: json({ webSearch: { url: "http://other.test" } }) },
      flags: { trustProject: true },
    });
    expect(config.settings.webSearch).toEqual({ url: "http://other.test" });
  });

  test("in the home folder, the user's own files are not taken for a project's", async () => {
    const hooks = { preToolUse: [{ command: "true" }] };
    const { env, userHome } = machine({ homeFiles: { [SETTINGS]: json({ hooks }) } });
    const config = await loadConfig({ env, cwd: userHome, notify: () => expect.unreachable() });
    expect(config.settings).toEqual(withDefaults({ hooks }));
  });
});

describe("saving a setting", () => {
  test("changes one key, and keeps comments, variables and line endings", () => {
    const text = '{\r\n    // work\r\n    "webSearch": { "apiKey": "$KEY" },\r\n    "model": "a"\r\n}\r\n';
    const { home } = machine({ homeFiles: { [SETTINGS]: text } });
    saveSetting(home, ["model"], "b");
    expect(readFileSync(join(home, "settings.json"), "utf8")).toBe(text.replace('"a"', '"b"'));
  });

  test("leaves a broken file as it is", () => {
    const { home } = machine({ homeFiles: { [SETTINGS]: "{ oops" } });
    expect(() => saveSetting(home, ["model"], "b")).toThrow("settings.json:1");
    expect(readFileSync(join(home, "settings.json"), "utf8")).toBe("{ oops");
  });

  test("writes through a link into the user's dotfiles", () => {
    const { home, cwd, read } = machine({ files: { "kept.json": "// empty\n" } });
    mkdirSync(home);
    symlinkSync(join(cwd, "kept.json"), join(home, "settings.json"));
    saveSetting(home, ["local", "fallback"], true);
    expect(read("kept.json")).toMatch(/"fallback": true/);
    expect(read("kept.json")).toContain("// empty");
  });
});

describe("secrets.env", () => {
  const text = "\uFEFFexport A_KEY=\"a\"\r\n# note\r\n\r\nB_KEY = 'b' # why\r\nc_key=c\r\n";

  test("accepts export, quotes, comments, CRLF and a BOM, and yields to the environment", async () => {
    const env = { B_KEY: "env", C_KEY: "" };
    const { config, home } = await testConfig({ homeFiles: { ".polycode/secrets.env": text }, env });
    const source = join(home, "secrets.env");
    expect(["A_KEY", "B_KEY", "C_KEY", "D_KEY"].map(config.secret)).toEqual([
      { value: "a", source },
      { value: "env", source: "B_KEY" },
      { value: "c", source },
      undefined,
    ]);
  });

  test("saving and removing keep the other lines, and make the file private", () => {
    const { home } = machine({ homeFiles: { ".polycode/secrets.env": text } });
    saveSecret(home, "A_KEY", "new");
    expect(removeSecrets(home, ["C_KEY", "D_KEY"])).toEqual(["C_KEY"]);
    const path = join(home, "secrets.env");
    expect(readFileSync(path, "utf8")).toBe("# note\r\n\r\nB_KEY = 'b' # why\r\nA_KEY=new\r\n");
    expect(statSync(path).mode & 0o777).toBe(0o600);
  });

  test("a value cannot add a line", () => {
    const { home } = machine();
    expect(() => saveSecret(home, "A_KEY", "a\nB_KEY=b")).toThrow("line breaks");
    expect(readSecrets(home).size).toBe(0);
  });
});
