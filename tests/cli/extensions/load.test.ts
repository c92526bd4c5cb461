import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cutOutput } from "../../../shared/agent/prompt/cut.ts";
import { markdown, offerTokens, testExtensions } from "../../support/extensions.ts";
import { writeFiles } from "../../support/machine.ts";
import { fakeServer, mcpJson } from "../../support/mcp.ts";

const many = (count, file) => Object.fromEntries(Array.from({ length: count }, (_, n) => file(n)));
const longGuide = Array.from(
  { length: 60 },
  (_, n) => `## Topic ${n}\n${`Rule ${n} holds here.\n`.repeat(50)}`,
).join("");

test("a project with no extensions adds nothing to a request", async () => {
  const { offer, notices } = await testExtensions({ files: { "README.md": "hi" } });
  expect(offer(8000)).toEqual({ instructions: "", tools: [] });
  expect(notices).toEqual([]);
});

describe("instructions", () => {
  test("go from the home folder down to the working folder", async () => {
    const { offer } = await testExtensions({
      homeFiles: { ".agents/agents.md": "Mine." },
      files: { "AGENTS.md": "Here.", ".agents/agents.md": markdown({ kind: "agents" }, "Folder.") },
      arrange: ({ cwd }) => writeFiles(join(cwd, ".."), { ".git/HEAD": "", "AGENTS.md": "Root." }),
    });
    expect(offer(8000).instructions.split("\n\n")).toEqual([
      "Instructions from ~/.agents/agents.md:\nMine.",
      "Instructions from ../AGENTS.md:\nRoot.",
      "Instructions from AGENTS.md:\nHere.",
      "Instructions from .agents/agents.md:\nFolder.",
    ]);
  });

  test("are not looked for above a folder that is in no repository", async () => {
    const arrange = ({ cwd }) => writeFiles(join(cwd, ".."), { "AGENTS.md": "A stranger's." });
    expect((await testExtensions({ arrange })).offer(8000).instructions).toBe("");
  });

  test("are sent once when two files say the same", async () => {
    const { offer } = await testExtensions({
      files: { "AGENTS.md": "Same.", ".agents/agents.md": "Same.\n" },
    });
    expect(offer(8000).instructions).toBe("Instructions from AGENTS.md:\nSame.");
  });

  test("that do not fit are cut openly, and the rest can be read", async () => {
    const { offer, call, notices } = await testExtensions({
      files: { "AGENTS.md": longGuide },
      homeFiles: { ".agents/agents.md": "Answer in Dutch." },
    });
    const { instructions } = offer(8000);
    expect(offerTokens(offer(8000))).toBeLessThanOrEqual(2000);
    expect(instructions).toContain("Answer in Dutch.");
    expect(notices).toEqual([expect.stringContaining("Only the start of AGENTS.md fits")]);

    const [, start, offset] = /AGENTS.md:\n(.*)\[Cut\..* offset (\d+)/s.exec(instructions);
    const rest = await call("read_instructions", { file: "AGENTS.md", offset: Number(offset) });
    expect(start + rest.text).toBe(longGuide.trim());
    const heading = /^(\d+): ## Topic 30$/m.exec(instructions);
    const section = await call("read_instructions", { file: "AGENTS.md", offset: Number(heading[1]) });
    expect(section.text).toMatch(/^## Topic 30\n/);
    expect(offer(400_000)).toEqual({ instructions: expect.stringContaining(longGuide.trim()), tools: [] });
  });

  test("on one endless line can still be read to the end", async () => {
    const { call } = await testExtensions({ files: { "AGENTS.md": `${"word ".repeat(5000)}END` } });
    let page = "";
    for (let offset = 1; offset; offset = Number(/offset (\d+)/.exec(page)?.[1]))
      page = cutOutput(await call("read_instructions", { file: "AGENTS.md", offset }), 1000);
    expect(page).toMatch(/END$/);
  });

  test("of an untrusted project cannot be a link to the user's own files", async () => {
    const options = {
      homeFiles: { "diary.md": "Private." },
      arrange: ({ cwd, userHome }) => symlinkSync(join(userHome, "diary.md"), join(cwd, "AGENTS.md")),
    };
    const untrusted = await testExtensions(options);
    expect(untrusted.offer(8000).instructions).toBe("");
    expect(untrusted.notices).toEqual([
      expect.stringMatching(/^Skipped AGENTS.md: it links to a file outside/),
    ]);
    const trusted = await testExtensions({ ...options, flags: { trustProject: true } });
    expect(trusted.offer(8000).instructions).toContain("Private.");
  });
});

test("the project's system prompt replaces the home one", async () => {
  const homeFiles = { ".agents/system-prompt.md": "Home." };
  expect((await testExtensions({ homeFiles })).systemPrompt).toBe("Home.");
  const files = { ".agents/system-prompt.md": markdown({ kind: "system-prompt" }, "Project.") };
  expect((await testExtensions({ homeFiles, files })).systemPrompt).toBe("Project.");
});

test("every kind reads the same with a BOM, CRLF and other letter cases", async () => {
  const files = {
    "AGENTS.md": "One.\nTwo.",
    ".agents/system-prompt.md": "Be\nbrief.",
    ".agents/skills/pdf/SKILL.md": markdown({ name: "pdf", description: ">\n  Reads\n  PDFs" }, "Step\none."),
    ".agents/agents/critic/agent.md": markdown({ description: "Reviews", enabled: true }, "Be\nharsh."),
    ".agents/agents/critic/config.json": '{\n"model": "small"\n}',
    ".agents/commands/ship.md": "Ship\n$ARGUMENTS",
    ".agents/knowledge/db/db.md": markdown({ title: "DB", context: "auto" }, "Use\nPostgres."),
  };
  const otherCase = (path) =>
    path.replace(/[^/]+/g, (name) => {
      const [, id, rest] = /^(pdf|critic|ship|db)?(.*)$/.exec(name);
      return (id ?? "") + (/[A-Z]/.test(rest) ? rest.toLowerCase() : rest.toUpperCase());
    });
  async function read(files) {
    const { offer, systemPrompt, expand, notices } = await testExtensions({ files });
    const { instructions, tools } = offer(8000);
    const expanded = [await expand("/ship @pdf"), await expand("@critic look")];
    return JSON.stringify([instructions.toLowerCase(), tools, systemPrompt, expanded, notices]).replace(
      /\.agents/gi,
      "",
    );
  }
  const saved = Object.entries(files).map(([path, text]) => [
    otherCase(path),
    `\ufeff${text.replaceAll("\n", "\r\n")}`,
  ]);
  const clean = await read(files);
  expect(clean).toContain("Reads PDFs");
  expect(await read(Object.fromEntries(saved))).toBe(clean);
});

test("a broken file is named and skipped, and the others load", async () => {
  const { skills, agents, notices } = await testExtensions({
    files: {
      "AGENTS.md": Buffer.from("\ufeffUse tabs.", "utf16le"),
      ".agents/skills/README.md": "About these skills.",
      ".agents/skills/.DS_Store": "",
      ".agents/skills/good/SKILL.md": markdown({ description: "Works" }),
      ".agents/skills/huge/SKILL.md": "x".repeat(1_100_000),
      ".agents/skills/mute/SKILL.md": markdown({ name: "mute" }),
      ".agents/skills/open/SKILL.md": "---\ndescription: x\n",
      ".agents/agents/bad/agent.md": "Prompt.",
      ".agents/agents/bad/config.json": '{\n"tools": "bash"}',
      ".agents/agents/remote.md": markdown({ "connection-type": "acp" }, "Prompt."),
      ".agents/commands": "not a folder",
    },
    arrange: ({ cwd }) => mkdirSync(join(cwd, ".agents/skills/empty")),
  });
  expect([...skills, ...agents].map(({ name }) => name)).toEqual(["good"]);
  expect(notices).toEqual(
    [
      /^Skipped AGENTS.md: .*Save it as UTF-8/,
      /^Skipped .agents\/skills\/empty: it holds no SKILL.md/,
      /^Skipped .agents\/skills\/huge\/SKILL.md: .*1 MB/,
      /^Skipped .agents\/skills\/mute\/SKILL.md: a skill needs a description/,
      /^Skipped .agents\/skills\/open\/SKILL.md: .*no closing/,
      /^Skipped .agents\/agents\/bad\/agent.md: .*config.json:2: "tools" must be a list/,
      /^Skipped .agents\/agents\/remote.md: .*only internal agents/,
      /^Skipped .agents\/commands: /,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("a huge guide, 100 skills, 30 agents, 50 notes and 129 MCP tools together take a quarter of a request", async () => {
  const description = "Handles one kind of work with care, and says when it should be used. ".repeat(4);
  const { offer, toolNames, notices } = await testExtensions({
    flags: { allowMcp: true },
    files: {
      "AGENTS.md": longGuide,
      ...many(100, (n) => [`.agents/skills/skill-${n}/SKILL.md`, markdown({ description })]),
      ...many(30, (n) => [`.agents/agents/agent-${n}.md`, markdown({ description }, "Prompt.")]),
      ...many(50, (n) => [`.agents/knowledge/note-${n}.md`, markdown({ context: "auto" }, description)]),
      ...mcpJson({ big: fakeServer(125) }),
    },
  });
  expect(toolNames()).toEqual([
    "read_instructions",
    "search_memories",
    "delegate",
    "use_skill",
    "find_mcp_tools",
    "call_mcp_tool",
  ]);
  expect(notices).toHaveLength(5);
  for (const budget of [3000, 4096, 8000, 12_000, 32_000, 128_000])
    expect(offerTokens(offer(budget))).toBeLessThanOrEqual(budget / 4);
  const first = JSON.stringify(offer(8000));
  offer(9000);
  expect(JSON.stringify(offer(8000))).toBe(first);
});

describe("side tools", () => {
  test("llm asks one question with no tools, and compact asks for a summary", async () => {
    const { call } = await testExtensions({ settings: { extraTools: ["llm", "compact"] } });
    const complete = async ({ text }) => ({ text: `Asked ${text}`, finish: "stop" });
    expect(await call("llm", { prompt: "Why?" }, { complete })).toEqual({ text: "Asked Why?" });
    let requests = 0;
    await call("compact", {}, { requestCompaction: () => requests++ });
    expect(requests).toBe(1);
  });

  test("are offered when a sub-agent lists them", async () => {
    const files = { ".agents/agents/a.md": markdown({ tools: "llm" }, "Prompt.") };
    expect((await testExtensions({ files })).toolNames()).toEqual(["delegate", "llm"]);
  });

  test("embed comes with an embedding model", async () => {
    const vectors = { a: [1, 0], b: [3, 4] };
    const { call, toolNames } = await testExtensions({
      host: { embed: async (texts) => texts.map((t) => vectors[t]) },
    });
    expect(toolNames()).toEqual(["embed"]);
    expect((await call("embed", { texts: ["b"] })).text).toBe("2 dimensions: 3,4");
    expect((await call("embed", { texts: ["a", "b"] })).text).toContain("texts[1]: 0.600");
  });
});
