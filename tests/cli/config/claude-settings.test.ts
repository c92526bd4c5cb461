import { expect, test } from "vitest";
import { testConfig } from "../../support/config.ts";
import { playedSession } from "../../support/played-session.ts";

const FILE = ".claude/settings.json";
const denying = (...deny) => JSON.stringify({ permissions: { deny } });

test.each([
  ["Bash(git push:*)", ["bash:git push *"]],
  ["Bash(curl *)", ["bash:curl *"]],
  ["Read(./.env.*)", ["read_file:./.env.*"]],
  ["Read(/keys/**)", ["read_file:./keys/**"]],
  ["Read(./build/signing.key)", ["read_file:./build/signing.key"]],
  ["Edit(//etc/**)", ["edit_file:/etc/**"]],
  ["Edit", ["edit_file", "write_file"]],
  ["WebFetch(domain:a.example)", ["fetch_url:a.example"]],
  ["mcp__db__drop", ["mcp__db__drop"]],
])("%s holds in a project that is not trusted", async (rule, ours) => {
  const { config, notices } = await testConfig({ files: { [FILE]: denying(rule) } });
  expect([config.settings.permissions.deny, notices]).toEqual([ours, []]);
});

test.each(["NotebookEdit", "Agent(Explore)", "Read(./node_modules/**)", "Read(*.[ch])", "Bash()", "Bash(rm"])(
  "%s is skipped by name, and its neighbour holds",
  async (rule) => {
    const { config, notices } = await testConfig({ files: { [FILE]: denying(rule, "WebSearch") } });
    expect(config.settings.permissions.deny).toEqual(["WebSearch"]);
    expect(notices).toEqual([expect.stringContaining(`Skipped the deny rule ${rule}.`)]);
  },
);

test("the home's and the local file count, nothing is allowed, and a faulty file stops nothing", async () => {
  const local = { permissions: { allow: ["Bash"], ask: [], deny: ["Read(b)"] }, hooks: { PreToolUse: [] } };
  const { config, notices } = await testConfig({
    homeFiles: { [FILE]: denying("Read(a)") },
    files: { [FILE]: "{ oops", ".claude/settings.local.json": JSON.stringify(local) },
  });
  const { allow = [], deny } = config.settings.permissions;
  expect([allow, deny]).toEqual([[], ["read_file:a", "read_file:b"]]);
  expect(notices).toEqual([
    expect.stringMatching(/^Skipped .*settings.json:1: not valid JSON/),
    expect.stringContaining("Skipped hooks, permissions.allow."),
  ]);
});

test("a session refuses what the rules name", async () => {
  const { calls } = await playedSession({
    files: { [FILE]: denying("Read(/keys/**)", "Bash(touch:*)", "Glob"), "keys/a": "private" },
  });
  expect(
    await calls(
      ["read_file", { path: "keys/a" }],
      ["bash", { command: "touch b" }],
      ["glob", { pattern: "*" }],
    ),
  ).toEqual(Array(3).fill(expect.stringContaining("The deny rule")));
});
