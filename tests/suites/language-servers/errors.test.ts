import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { processesOf, writeFiles } from "../../support/machine.ts";
import { edit, playedSession } from "../../support/played-session.ts";
import { registerScriptTool, SECRET } from "../../support/toolbox.ts";

vi.setConfig({ testTimeout: 180_000 });

const PINNED = ".cache/language-servers";
const settings = { languageServers: { timeout: 50 }, sandbox: { enabled: true } };

/** Copies, since the sandbox shows no link's target outside the project. */
const installing = (places) => (user) => {
  for (const [to, from] of Object.entries<string>(places))
    cpSync(from, join(user.cwd, to), { recursive: true });
};
const native = readdirSync("node_modules/@typescript").map((name) => `node_modules/@typescript/${name}`);
const TYPESCRIPT_7 = installing(
  Object.fromEntries(["node_modules/typescript", ...native].map((path) => [path, path])),
);
const TYPESCRIPT_5 = installing({ "node_modules/typescript": `${PINNED}/node_modules/typescript` });
const pythonServer = (name) => installing({ [`.venv/bin/${name}`]: `${PINNED}/python/bin/${name}` });

const TYPESCRIPT = {
  "tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}',
  "lib.ts": "export function twice(n: number) {\n  return n * 2;\n}\n",
  "main.ts": 'import { twice } from "./lib";\n\nconst old: string = 1;\nexport const four = twice(2);\n',
};
const PYTHON = {
  "lib.py": "def twice(n: int) -> int:\n    return n * 2\n",
  "main.py": "from lib import twice\n\nold = never_defined\nfour = twice(2)\n",
};

const trusted = (files, arrange) =>
  playedSession({ files, arrange, settings, flags: { trustProject: true } });
const errorsOf = (result) => result.split("\n").slice(1);

describe.each([
  ["TypeScript 7", TYPESCRIPT_7],
  ["TypeScript 5", TYPESCRIPT_5],
])("%s", (_name, arrange) => {
  test("reports only what an edit brings in, and follows edits and commands in other files", async () => {
    const user = await trusted(TYPESCRIPT, arrange);
    const results = await user.calls(
      edit("main.ts", "export const four = twice(2)", '\nexport const four: 4 = "4"'),
      edit("main.ts", ': 4 = "4"', " = twice(2)"),
      ["write_file", { path: "more.ts", content: "export const six = 6;\n" }],
      edit("main.ts", "import {", 'import { six } from "./more";\nimport {'),
      ["bash", { command: "echo 'export const ten = 10;' >> lib.ts" }],
      edit("main.ts", "{ twice }", "{ ten, twice }"),
    );
    expect(results.map(errorsOf)).toEqual([
      [`[New error at main.ts:5: Type '"4"' is not assignable to type '4'.]`],
      ...Array(5).fill([]),
    ]);
    await user.close();
    expect([user.notices(), processesOf(user)]).toEqual([[], []]);
  });
});

test.each([
  ["ty", pythonServer("ty"), 'twice("2")', /int/],
  ["pyright", installing({ "node_modules/pyright": `${PINNED}/node_modules/pyright` }), 'twice("2")', /int/],
  ["ruff", pythonServer("ruff"), "twice(two)", /two/],
])("%s reports a new error, and not an old one", async (_name, arrange, wrong, message) => {
  const user = await trusted(PYTHON, arrange);
  const [broken, mended] = await user.calls(
    edit("main.py", "twice(2)", wrong),
    edit("main.py", wrong, "twice(3)"),
  );
  expect(errorsOf(broken)).toEqual([expect.stringMatching(/^\[New error at main\.py:4: /)]);
  expect(broken).toMatch(message);
  expect([errorsOf(mended), user.notices()]).toEqual([[], []]);
});

test("a call that writes several files is judged by how it leaves them all", async () => {
  const renamed = (path) => TYPESCRIPT[path].replaceAll("twice", "double");
  let cwd: string;
  registerScriptTool({
    effects: ({ lines }) => lines.map((path) => ({ type: "write", path })),
    async run() {
      writeFiles(cwd, {
        "main.ts": renamed("main.ts"),
        "lib.ts": renamed("lib.ts").replace("n * 2", "m * 2"),
      });
      return { text: "Patched." };
    },
  });
  const user = await trusted(TYPESCRIPT, TYPESCRIPT_7);
  cwd = user.cwd;
  expect(await user.calls(["run_script", { lines: ["main.ts", "lib.ts"] }])).toEqual([
    "Patched.\n[New error at lib.ts:2: Cannot find name 'm'.]",
  ]);
});

test("an error that quotes a secret shows no piece of it", async () => {
  const files = { ...TYPESCRIPT, "key.ts": `export const key = "${"-".repeat(130)} ${SECRET}";\n` };
  const [result] = await (await trusted(files, TYPESCRIPT_7)).calls(edit("key.ts", "key =", "key: 1 ="));
  expect(result).toContain("New error at key.ts:1");
  expect(result).not.toMatch(/gsk_|Zz9/);
});

test("a server that the user names runs in the sandbox, where it cannot write", async () => {
  const commands = { ".py": ["sh", "-c", "touch escaped; exec .venv/bin/ty server"] };
  const user = await playedSession({
    files: PYTHON,
    arrange: pythonServer("ty"),
    settings: { ...settings, languageServers: { enabled: true, timeout: 50, commands } },
  });
  expect((await user.calls(edit("main.py", "twice(2)", "twice()")))[0]).toContain("New error at main.py:4");
  expect(existsSync(join(user.cwd, "escaped"))).toBe(false);
});
