import { describe, expect, test } from "vitest";
import { estimateTokens } from "../../../shared/models/tokens.ts";
import { dummyPrivateKey } from "../../support/keys.ts";
import { playedSession } from "../../support/played-session.ts";
import { SECRET, testToolbox } from "../../support/toolbox.ts";

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).join("");
const method = (c, m) =>
  `    def step${m}(self):\n${times(32, (n) => `        total = work(${c}, ${m}, ${n})\n`)}`;
/** Nine classes of 404 lines, each with twelve methods of 33. */
const CORE = times(9, (c) => `class Part${c}:\n${times(12, (m) => method(c, m))}${"\n".repeat(7)}`);
const LINES = CORE.split("\n").slice(0, -1);
const files = { "core.py": CORE };

async function call(name, input, more = {}) {
  return (await (await testToolbox({ files: { ...files, ...more } })).call(name, input, { room: 1900 })).text;
}

describe("read_file", () => {
  test("gives a file of 3,636 lines as an outline, which does not count as having seen it", async () => {
    expect(LINES).toHaveLength(3636);
    const { calls } = await playedSession({ files });
    const [text, write] = await calls(
      ["read_file", { path: "core.py" }],
      ["write_file", { path: "core.py", content: "" }],
    );
    expect(text).toMatch(
      /^1-397 class Part0\n 2-34 step0\n.*\n 3597-3629 step11\n\[Lines 1-3636 are too many.*\.]$/s,
    );
    expect(write).toContain("Not written");
  });

  test.each(["Part1.step2", "Part1::step2()"])("gives the lines of %s", async (symbol) => {
    expect(await call("read_file", { path: "core.py", symbol })).toBe(
      `${method(1, 2)}[Lines 472-504 of 3636. Continue with offset 505.]`,
    );
  });

  test.each([
    [{ symbol: "Part1" }, /^406-438 step0\n.*\[Lines 405-801 are too many/s],
    [{ symbol: "step2" }, /^68-100 Part0.step2\n472-504 Part1.step2\n.*\[Several/s],
    [{ symbol: "absent" }, /^1-397 class Part0\n.*\[No definition named absent was found\.]$/s],
    [{ offset: 1 }, /^class Part0:\n {4}def step0/],
    [{ symbol: "Part1", offset: 3, limit: 1 }, /^ {8}total = work\(0, 0, 0\)\n\[Lines 3-3/],
  ])("answers %j", async (part, expected) => {
    expect(await call("read_file", { path: "core.py", ...part })).toMatch(expected);
  });

  test("gives overloads together", async () => {
    const text = "@overload\ndef f(a: int): ...\n\n\ndef f(a):\n    pass";
    expect(await call("read_file", { path: "f.py", symbol: "f" }, { "f.py": text })).toBe(text);
  });

  test("covers the whole of a file whose definitions are too many to name", async () => {
    const text = await call(
      "read_file",
      { path: "f.js" },
      { "f.js": times(2000, (n) => `function f${n}() {}\n`) },
    );
    expect(text).toMatch(/^1-100 f0 … f99\n.*\n1901-2000 f1900 … f1999\n\[/s);
    expect(estimateTokens(text)).toBeLessThan(500);
  });

  test("shows no piece of a secret in a name", async () => {
    const tests = times(
      3,
      (n) => `it("${"-".repeat(n * 30)} ${SECRET}", () => {\n${"a();\n".repeat(2000)}});\n`,
    );
    const text = await call("read_file", { path: "f.js" }, { "f.js": tests });
    expect(text).toMatch(/^1-2002 test \[REDACTED/);
    expect(text).not.toMatch(/gsk_|Zz9/);
  });
});

describe("grep", () => {
  test("shows a lone hit with its definition's name and the lines around it", async () => {
    const lines = (await call("grep", { pattern: String.raw`work\(1, 2, 29\)` })).split("\n");
    expect(lines).toEqual([
      "[In Part1.step2, lines 472-504:]",
      ...[497, 498, 499, 500, 501].map((n) => `${n}\t${LINES[n - 1]}`),
      "core.py:502:        total = work(1, 2, 29)",
      ...[503, 504].map((n) => `${n}\t${LINES[n - 1]}`),
    ]);
  });

  test("shows a short definition whole, and no line twice", async () => {
    const more = { "a.js": "x();\nfunction f() {\n  hit(1);\n  y();\n  hit(2);\n}\nz();\n" };
    expect(await call("grep", { pattern: "hit" }, more)).toBe(
      "[In f, lines 2-6:]\n2\tfunction f() {\na.js:3:  hit(1);\n4\t  y();\na.js:5:  hit(2);\n6\t}",
    );
  });

  test("only names the definitions when there are many hits", async () => {
    const lines = (await call("grep", { pattern: ", 2, 29" })).split("\n");
    expect([lines.length, ...lines.slice(0, 2)]).toEqual([
      18,
      "[In Part0.step2, lines 68-100:]",
      "core.py:98:        total = work(0, 2, 29)",
    ]);
  });

  test("hides a private key that ends beside a hit", async () => {
    const key = dummyPrivateKey();
    const text = await call("grep", { pattern: "needle" }, { notes: `${key}needle\n${SECRET}\n` });
    for (const line of [...key.split("\n").slice(1, -2), SECRET]) expect(text).not.toContain(line);
    expect(text).toContain("REDACTED");
  });
});

describe("a mention", () => {
  async function sent(prompt, options = {}) {
    const { run, lastRequest, notices } = await playedSession({ files, ...options });
    await run(prompt);
    return { text: lastRequest().messages.at(-1).content, notices: notices() };
  }

  test("of a file of 3,636 lines brings its outline", async () => {
    const { text } = await sent("tidy @core.py");
    expect(text).toMatch(/^<attachment name="outline of core.py">\n1-397 class Part0\n/);
    expect(text).not.toContain("read_part");
  });

  test.each([
    ["@core.py:3568-3585", 3568, 3585],
    ["(@core.py#L3568-L3585).", 3568, 3585],
    ["@core.py:50:7", 40, 60],
    ["@core.py:Part1.step2,", 472, 504],
  ])("%s brings those lines", async (mention, first, last) => {
    const { text } = await sent(`tidy ${mention} now`);
    expect(text).toContain(
      `">\n${LINES.slice(first - 1, last).join("\n")}\n[Lines ${first}-${last} of 3636.`,
    );
  });

  test("brings a range of a file that is over the size limit", async () => {
    const { text } = await sent("tidy @core.py:3568-3569", { flags: { maxFileBytes: 1000 } });
    expect(text).toContain(`">\n${LINES[3567]}\n${LINES[3568]}\n[Lines 3568-3569`);
  });

  test.each([
    ["past the end", {}, "the last line is 3636"],
    ["in a denied file", { permissions: { deny: ["read_file:core.py"] } }, "A rule forbids"],
  ])("of lines %s is refused aloud", async (_name, settings, reason) => {
    expect(await sent("tidy @core.py:4000-4010", { settings })).toEqual({
      text: "tidy @core.py:4000-4010",
      notices: [expect.stringContaining(reason)],
    });
  });
});
