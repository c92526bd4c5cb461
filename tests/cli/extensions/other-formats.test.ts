import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serverSettings } from "../../../cli/config/mcp-servers.ts";
import { toolMeant } from "../../../cli/config/tool-names.ts";
import { expandVariables } from "../../../cli/config/variables.ts";
import { remoteTool } from "../../../cli/extensions/mcp/content.ts";
import { modelMeant } from "../../../cli/providers/anthropic.ts";
import { markdown, testExtensions } from "../../support/extensions.ts";
import { fakeServer } from "../../support/mcp.ts";

const described = (description, more = {}) => markdown({ description, ...more }, "Do it.");
const names = (items) => items.map(({ name }) => name);

test("CLAUDE.md and what it imports stand in for a missing AGENTS.md", async () => {
  const files = {
    "CLAUDE.md": "Use tabs. See @docs/style.md and `@docs/old.md`.",
    "docs/style.md": "Short names.",
    "docs/old.md": "Stale.",
  };
  const homeFiles = { ".claude/CLAUDE.md": "Be brief." };
  const { instructions } = (await testExtensions({ files, homeFiles })).offer(8000);
  expect(instructions).toMatch(/Be brief.*Use tabs.*docs\/style.md:\nShort names\.$/s);
  const beside = await testExtensions({ files: { ...files, "AGENTS.md": "Use spaces." } });
  expect(beside.offer(8000).instructions).toBe("Instructions from AGENTS.md:\nUse spaces.");
});

test("an untrusted CLAUDE.md cannot import from outside the project", async () => {
  const { offer, notices } = await testExtensions({
    files: { "CLAUDE.md": "@~/diary.md" },
    homeFiles: { "diary.md": "Private." },
  });
  expect(offer(8000).instructions).not.toContain("Private");
  expect(notices).toEqual([expect.stringContaining("outside the project")]);
});

test("a path has the guides of the folders above it, but not a package's", async () => {
  const files = {
    "AGENTS.md": "Root.",
    "a/AGENTS.md": "A.",
    "a/b/CLAUDE.md": "B.",
    "a/b/c.js": "",
    "a/node_modules/x/AGENTS.md": "X.",
  };
  const { guidesFor } = await testExtensions({ files });
  expect(await guidesFor("a/b/c.js")).toEqual([
    { name: "a/AGENTS.md", text: "A." },
    { name: "a/b/CLAUDE.md", text: "B." },
  ]);
  expect(names(await guidesFor("a/node_modules/x/index.js"))).toEqual(["a/AGENTS.md"]);
  expect(await guidesFor("new.js")).toEqual([]);
});

test(".claude holds skills, sub-agents and commands, in category folders too", async () => {
  const { skills, agents, commands, expand, notices } = await testExtensions({
    files: {
      ".claude/skills/ops/ship/SKILL.md": described("Ships"),
      ".claude/agents/design/design.md": described("Designs"),
      ".claude/agents/design/ui.md": described("Draws", { name: "ui-designer" }),
      ".claude/agents/design/empty.md": "",
      ".claude/commands/git/commit.md": "Commit $ARGUMENTS",
      ".claude/memories/theirs.md": "Not ours to read.",
    },
  });
  expect([names(skills), names(agents), names(commands)]).toEqual([
    ["ship"],
    ["design", "ui-designer"],
    ["git:commit", "ship"],
  ]);
  expect(names((await expand("/ship now")).attachments)).toEqual(["skill ship"]);
  expect(notices).toEqual([
    expect.stringMatching(/^Skipped .claude\/agents\/design\/empty.md: .*needs a prompt/),
  ]);
});

test("a folder that is shared by a link loads once, without a warning", async () => {
  const { skills, notices } = await testExtensions({
    files: { ".agents/skills/ship/SKILL.md": described("Ships"), ".claude/settings.json": "{}" },
    arrange: ({ cwd }) => symlinkSync(join(cwd, ".agents/skills"), join(cwd, ".claude/skills"), "junction"),
  });
  expect([names(skills), notices]).toEqual([["ship"], []]);
});

test("a description may run on over examples, and the fields after it still count", async () => {
  const header =
    'description: Tests. Examples:\n\n<example>\nContext: a change\nuser: "Check it" twice\n</example>\ncolor: red';
  const { agents, notices } = await testExtensions({
    files: {
      ".agents/agents/probe.md": `---\n${header}\ntools: MultiEdit, Bash(git diff, git log), mcp__db, TodoWrite\n---\nYou test.`,
      ".agents/agents/slip.md": `---\n${header}\ntools Read\n---\nYou test.`,
    },
    host: { hasTool: (name) => name !== "todowrite" },
  });
  const [{ description, profile }] = agents;
  expect(description).toBe('Tests. Examples: <example> Context: a change user: "Check it" twice </example>');
  const tools = ["edit_file", "bash", "mcp__2_db__query", "write_file"];
  expect(tools.filter(profile.allows)).toEqual(tools.slice(0, 3));
  expect(notices).toEqual([
    expect.stringMatching(/^Skipped .*slip.md/),
    expect.stringMatching(/TodoWrite.*probe/),
  ]);
});

test.each([
  ["haiku", "anthropic", expect.stringMatching(/^claude-haiku/)],
  ["claude-opus-4-8", "anthropic", "claude-opus-4-8"],
  ["Sonnet", "groq", undefined],
  ["claude-opus-4-8", "groq", undefined],
  ["openai/gpt-oss-20b", "groq", "openai/gpt-oss-20b"],
])("model: %s on %s", (name, provider, expected) => {
  expect(modelMeant(name, { provider, id: "m" })).toEqual(expected);
});

test("an MCP tool may be named without its server's length", () => {
  expect(["mcp__my_db__run__fast", "mcp__2_db__run", "mcp__*"].map(toolMeant)).toEqual([
    "mcp__5_my_db__run__fast",
    "mcp__2_db__run",
    "mcp__*",
  ]);
});

test("a mention may escape its spaces, and need not know which kind they are", async () => {
  const { expand } = await testExtensions({ files: { "my notes.md": "1", "at 9\u202fAM.txt": "2" } });
  const { attachments } = await expand('read @my\\ notes.md and @"at 9 AM.txt"');
  expect(attachments.map(({ text }) => text)).toEqual(["1", "2"]);
});

test.each([
  [".mcp.json", (servers) => ({ mcpServers: servers })],
  [".mcp.json", (servers) => servers],
  [".agents/mcp.json", (servers) => ({ inputs: [], servers })],
  [".polycode/settings.json", (servers) => ({ mcpServers: servers })],
])("in %s, a faulty server spares the others (%#)", async (file, shape) => {
  const files = { [file]: JSON.stringify(shape({ bad: { command: "x", env: [] }, fake: fakeServer() })) };
  const { toolNames, notices } = await testExtensions({ files, flags: { allowMcp: true } });
  expect(toolNames()).toContain("mcp__4_fake__hang");
  expect(notices).toEqual([expect.stringContaining('bad failed: "env" must be an object')]);
});

test("other clients' field names are understood", () => {
  expect(
    serverSettings({ type: "local", command: ["db", "--port", 1], environment: { DEBUG: true } }),
  ).toEqual({
    transport: "local",
    command: "db",
    args: ["--port", "1"],
    env: { DEBUG: "true" },
  });
  expect(serverSettings({ serverUrl: "https://a.example" }).url).toBe("https://a.example");
});

test("a variable may have a default, or an editor's prefix", () => {
  const secret = (name) => (name === "SET" ? { value: "yes", source: name } : undefined);
  expect(expandVariables("${SET:-no} ${UNSET:-a:b} [${UNSET:-}] ${env:SET} {env:SET}", { secret })).toBe(
    "yes a:b [] yes yes",
  );
});

test("a tool with a loose schema is offered, and its structured result follows its summary", async () => {
  const result = { content: [{ type: "text", text: "1 row" }], structuredContent: { rows: ["a"] } };
  const tool = remoteTool(
    { name: "db", call: async () => result },
    { name: "query", inputSchema: { required: true } },
  );
  expect(tool.parameters).toEqual({ type: "object", properties: {} });
  expect((await tool.prepare({}).run({})).text).toBe('1 row\n{"rows":["a"]}');
});
