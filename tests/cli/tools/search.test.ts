import { generateKeyPairSync } from "node:crypto";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { SECRET, testToolbox } from "../../support/toolbox.ts";

const PROJECT = {
  ".gitignore": "dist/\n*.log\n",
  ".github/ci.yml": "needle\n",
  "README.md": "hay\r\nneedle\r\n",
  "app/[id]/page.tsx": "call(x\n",
  "debug.log": "needle\n",
  "dist/out.ts": "needle\n",
  "src/a.ts": "needle --flag\n",
  "src/deep/b é.ts": "hay\n",
  "src/logo.bin": "\0needle\n",
};

async function search(name, input, options = {}) {
  const { call } = await testToolbox({ files: PROJECT, ...options });
  return (await call(name, input)).text.split("\n");
}

describe("glob", () => {
  test.each([
    ["*.ts", ["src/a.ts", "src/deep/b é.ts"]],
    ["**/*.{md,yml,log}", ["README.md", ".github/ci.yml"]],
    ["./src/*.ts", ["src/a.ts"]],
    ["src/deep", ["src/deep/b é.ts"]],
    ["app/*", ["app/[id]/page.tsx"]],
    ["**/*.log", ["No files match. Ignored files are left out."]],
    ["**/.git*", [".gitignore"]],
    ["src/deep/**/*.ts", ["src/deep/b é.ts"]],
    [".github/*", [".github/ci.yml"]],
    ["a.ts", ["src/a.ts"]],
    ["app/[id]/*.tsx", ["app/[id]/page.tsx"]],
    ["dist/**", ["dist/out.ts"]],
    ["debug.log", ["debug.log"]],
  ])("lists %s, shallow files first", async (pattern, expected) => {
    expect(await search("glob", { pattern })).toEqual(expected);
  });

  test("finds a folder among others whose names start alike", async () => {
    const files = {
      "a-b/c/1.ts": "",
      "a-b/cc/2.ts": "",
      "a-bb/c/3.ts": "",
      "a/4.ts": "",
      "a-b/c/a/5.ts": "",
    };
    expect(await search("glob", { pattern: "a-b/c/**/*.ts" }, { files })).toEqual([
      "a-b/c/1.ts",
      "a-b/c/a/5.ts",
    ]);
  });

  test("looks inside a repository that the one around it ignores", async () => {
    const files = {
      ".git/HEAD": "",
      "repos/.gitignore": "*\n",
      "repos/api/.git/HEAD": "",
      "repos/api/a.go": "",
    };
    expect(await search("glob", { pattern: "repos/api/**/*.go" }, { files })).toEqual(["repos/api/a.go"]);
  });

  test("counts what it leaves out", async () => {
    const files = Object.fromEntries(Array.from({ length: 450 }, (_, n) => [`d/${n}`, ""]));
    const lines = await search("glob", { pattern: "*" }, { files: { ...files, z: "" } });
    expect([lines.length, lines[0], lines.at(-1)]).toEqual([
      201,
      "z",
      "[451 files match. Narrow the pattern.]",
    ]);
  });
});

describe("grep", () => {
  test.each([
    [
      { pattern: "ne+dle" },
      [
        ".github/ci.yml:1:needle",
        "[In README.md:]",
        "1\thay",
        "README.md:2:needle",
        "src/a.ts:1:needle --flag",
      ],
    ],
    [{ pattern: "needle$", path: "README.md" }, ["1\thay", "README.md:2:needle"]],
    [{ pattern: "needle", path: "*.ts" }, ["src/a.ts:1:needle --flag"]],
    [{ pattern: "--flag" }, ["src/a.ts:1:needle --flag"]],
    [{ pattern: "(?i)NEEDLE(?= )", path: "src" }, ["src/a.ts:1:needle --flag"]],
    [{ pattern: "needle", path: "debug.log" }, ["debug.log:1:needle"]],
    [
      { pattern: "call(" },
      ["app/[id]/page.tsx:1:call(x", "[Not a valid regex, so it was searched as plain text.]"],
    ],
    [{ pattern: "hay\nneedle" }, ["No matches.", "[A pattern matches within one line only.]"]],
    [{ pattern: "absent" }, ["No matches."]],
  ])("finds %j", async (input, expected) => {
    expect(await search("grep", input)).toEqual(expected);
  });

  test("says when the path does not exist", async () => {
    await expect(search("grep", { pattern: "x", path: "nowhere" })).rejects.toThrow("does not exist");
  });

  test("stops at 200 matches and says so", async () => {
    const lines = await search("grep", { pattern: "x" }, { files: { f: "x\n".repeat(100_000) } });
    expect([lines.length, lines.at(-1)]).toEqual([
      201,
      "[There are more matches. Narrow the pattern or the path.]",
    ]);
  });

  test("shows the matching part of a long line, with no piece of a secret", async () => {
    const f = `${"é ".repeat(900)}${SECRET} ${"-".repeat(80)} needle ${"-".repeat(180)} ${SECRET} ${"-".repeat(900)}`;
    const [line] = await search("grep", { pattern: "needle" }, { files: { f } });
    expect(line).toMatch(/^f:1:….{50,200}needle.{50,250}…$/);
    expect(line).not.toMatch(/gsk_|Zz9/);
  });

  test("hides lines from the middle of a private key", async () => {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const files = { notes: privateKey.export({ type: "pkcs8", format: "pem" }) };
    const lines = await search("grep", { pattern: "^[^-]" }, { files });
    expect(lines.slice(1, -1)).toEqual(["notes:2:[REDACTED:private-key]", "notes:3:", "notes:4:"]);
  });
});

describe.each([
  ["glob", { pattern: "**" }, { pattern: "../home/*" }],
  ["grep", { pattern: "." }, { pattern: ".", path: "link" }],
])("%s", (name, everything, outside) => {
  test("shows nothing from .git, hidden paths or beyond the working folder", async () => {
    const { call, cwd, userHome } = await testToolbox({
      files: { ".git/HEAD": "a", hidden: "a", shown: "a" },
      homeFiles: { private: "a" },
      canRead: (path) => path !== "hidden",
    });
    symlinkSync(userHome, join(cwd, "link"));
    expect((await call(name, everything)).text).toMatch(/^shown(:1:a)?$/);
    await expect(call(name, outside)).rejects.toThrow("outside the working folder");
  });

  test("needs nothing on PATH", async () => {
    expect((await search(name, everything, { env: { PATH: "" } })).join()).toContain("src/a.ts");
  });

  test("stops when interrupted", async () => {
    const { call } = await testToolbox();
    await expect(call(name, everything, { signal: AbortSignal.abort(new Error("stop")) })).rejects.toThrow(
      "stop",
    );
  });
});

test("grep searches a named folder whose files are ignored one by one", async () => {
  const files = { ".gitignore": "out/*\n", "out/a.js": "needle\n" };
  for (const path of ["out", "out/*.js"])
    expect(await search("grep", { pattern: "needle", path }, { files })).toEqual(["out/a.js:1:needle"]);
});

test.each([
  ["log 9.15 AM.txt", "log 9.15\u202fAM.txt"],
  ["caf\u00e9/menu.txt", "cafe\u0301/menu.txt"],
  ["Ann's notes - old.txt", "Ann\u2019s  notes \u2013 old.txt"],
])("a near miss such as %s gets the real name", async (path, real) => {
  const { call } = await testToolbox({ files: { [real]: "needle" } });
  for (const tool of ["read_file", "grep"]) {
    const { message } = await call(tool, { path, pattern: "needle" }).catch((error) => error);
    expect(JSON.parse(/in JSON, is (".*")/.exec(message)[1])).toBe(real);
  }
});
