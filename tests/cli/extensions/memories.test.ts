import { expect, test, vi } from "vitest";
import { markdown, testExtensions } from "../../support/extensions.ts";
import { SECRET } from "../../support/toolbox.ts";

const files = {
  ".agents/memories/arch.md": markdown(
    { id: "arch_001", title: "Database", content: "PostgreSQL with Drizzle", tags: "storage, orm" },
    "Chosen for its integrity.",
  ),
  ".agents/memories/cache.md": "缓存使用 Redis, in front of the database.",
  ".agents/knowledge/release/release.md": markdown(
    { kind: "note", title: "Releases", summary: "We deploy on Tuesdays", context: "search-only" },
    `${"Check the list.\n".repeat(200)}Last step.`,
  ),
  ".agents/knowledge/style/style.md": markdown({ title: "Style", summary: "Use tabs", context: "auto" }),
};

const titles = ({ text }) => text.match(/(?<=^## ).*/gm) ?? [];

test("only notes marked auto go into the prompt", async () => {
  expect((await testExtensions({ files })).offer(8000).instructions).toBe("## Style (style)\nUse tabs");
});

test.each([
  ["which database", ["Database (arch_001)", "cache"]],
  ["postgres", ["Database (arch_001)"]],
  ["PostgreSQL", ["Database (arch_001)"]],
  ["orm", ["Database (arch_001)"]],
  ["deploys", ["Releases (release)"]],
  ["缓存", ["cache"]],
  ["giraffe", []],
])("searching both generations for %j ranks by words", async (query, found) => {
  const { call } = await testExtensions({ files });
  expect(titles(await call("search_memories", { query }))).toEqual(found);
});

test("importance decides between equal matches", async () => {
  const { call } = await testExtensions({
    files: {
      ".agents/memories/a.md": markdown({ importance: "low" }, "Port 80."),
      ".agents/memories/b.md": markdown({ importance: "high" }, "Port 81."),
    },
  });
  expect(titles(await call("search_memories", { query: "port" }))).toEqual(["b", "a"]);
});

test("a long memory says how to read all of it", async () => {
  const { call } = await testExtensions({ files });
  expect((await call("search_memories", { query: "Tuesdays" })).text).toMatch(
    /query "release" with offset 1/,
  );
  expect((await call("search_memories", { query: "release", offset: 1 })).text).toMatch(/Last step\.$/);
});

test("an embedding model finds a memory that shares no word, and embeds each once", async () => {
  const embedded = [];
  async function embed(texts) {
    embedded.push(...texts);
    return texts.map((text) => (/deploy|ship/.test(text) ? [1, 0] : [0, 1]));
  }
  const { call } = await testExtensions({ files, host: { embed } });
  for (const query of ["ship", "shipping"])
    expect(titles(await call("search_memories", { query }))[0]).toBe("Releases (release)");
  expect(embedded).toHaveLength(4 + 2);
});

test("when embedding fails, words still rank and the user is told", async () => {
  const { call, notices } = await testExtensions({
    files,
    host: { embed: () => Promise.reject(new Error("404")) },
  });
  expect(titles(await call("search_memories", { query: "drizzle" }))).toEqual(["Database (arch_001)"]);
  expect(notices).toEqual([expect.stringMatching(/by words alone.*404/)]);
});

test("after a change of route, nothing goes to the old embedding model, and its vectors are not used", async () => {
  const embedder = (shipping, other) =>
    vi.fn(async (texts) => texts.map((text) => (/deploy|ship/.test(text) ? shipping : other)));
  const [old, next] = [embedder([1, 0], [0, 1]), embedder([0, 1], [1, 0])];
  const { call, host } = await testExtensions({ files, host: { embed: old } });
  await call("search_memories", { query: "ship" });
  old.mockClear();
  Object.assign(host, { embed: next });
  expect(titles(await call("search_memories", { query: "ship" }))[0]).toBe("Releases (release)");
  await call("embed", { texts: ["private"] });
  expect(old).not.toHaveBeenCalled();
});

test("the embedding model is sent no secret", async () => {
  const embed = vi.fn(async (texts) => texts.map(() => [1]));
  const { call } = await testExtensions({
    files: { ".agents/memories/key.md": `Use ${SECRET}` },
    host: { embed },
  });
  await call("search_memories", { query: "key" });
  expect(embed.mock.calls[0][0]).toEqual(["## key\nUse [REDACTED:groq-key]"]);
});
