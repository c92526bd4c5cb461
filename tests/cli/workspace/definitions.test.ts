import fc from "fast-check";
import { expect, test } from "vitest";
import { definitionsOf } from "../../../cli/workspace/code/definitions.ts";
import { syntaxErrorsIn } from "../../../cli/workspace/code/syntax-errors.ts";
import { outline } from "../../../shared/files/outline.ts";

const SAMPLES = {
  "a.ts": [
    `import { x } from "y";
/** A shape. */
export interface Shape { area(): number }
export abstract class Box<T> {
  size = 1;
  grow = () => 2;
  @logged
  async open(): Promise<T> {
    const local = [1].map((n) => n);
  }
}
export const TABLE = {
  pick() {},
};
type Id = string;`,
    "2-3 interface Shape\n4-11 class Box\n 6-6 grow\n 7-10 open\n12-14 TABLE\n 13-13 pick\n15-15 type Id",
  ],
  "a.tsx": ["export const App = () => <p>Hi</p>;", "1-1 App"],
  "a.js": [
    `const { a } = require("a"); // One.
exports.run = function () {};
describe("parsing", () => {
  it("works", () => {});
});`,
    "2-2 exports.run\n3-5 test parsing\n 4-4 test works",
  ],
  "a.py": [
    "class Context:\n    @property\n    def name(self):\n        return 1\n\n\nasync def main():\n    pass\n",
    "1-4 class Context\n 2-4 name\n7-8 main",
  ],
  "a.go": [
    "package a\n\n// A server.\ntype Server struct{}\n\nfunc (s *Server) Start() {\n}\nfunc main() {}\n",
    "3-4 type Server\n6-7 Server.Start\n8-8 main",
  ],
  "a.rs": [
    "/// A point.\n#[derive(Debug)]\nstruct Point<T>(T);\nimpl<T> Clone for Point<T> {\n    fn clone(&self) -> Self { todo!() }\n}\n",
    "1-3 struct Point\n4-6 impl Point\n 5-5 clone",
  ],
  "A.java": [
    "class A {\n  A() {}\n  @Override\n  public String toString() { return null; }\n}\n",
    "1-5 class A\n 2-2 A\n 3-4 toString",
  ],
};

const outlineOf = async (path, text) => outline(await definitionsOf(path, text), 1000, (name) => name);

test.each(Object.entries(SAMPLES))(
  "outlines %s, with CRLF too, and finds it sound",
  async (path, [text, lines]) => {
    for (const saved of [text, text.replaceAll("\n", "\r\n")]) {
      expect(await outlineOf(path, saved)).toBe(lines);
      expect(await syntaxErrorsIn(path, saved)).toEqual([]);
    }
  },
);

test.each([
  ["a.ts", "function f() {\n  return 1;\n", 2],
  ["a.js", "f(1);\nconst = 2;\n", 2],
  ["a.go", "package a\nfunc f() {\n\tg(1\n}\n", 3],
  ["a.rs", "fn f() {\n    let a = 1\n    g();\n}\n", 2],
  ["A.java", "class A {\n  int a = 1\n}\n", 2],
  ["a.py", "x = 1\ndef f()\n    pass\n", 2],
  ["a.py", "def f():\nreturn 1\n", 1],
  ["a.py", "def f():\n    a = 1\n      b = 2\n", 3],
  ["a.py", "def f():\n    a = 1\n  b = 2\n", 3],
])("finds the fault in %s: %j", async (path, text, line) => {
  expect((await syntaxErrorsIn(path, text))[0]).toMatchObject({ line });
});

test("takes Python's other layouts for sound", async () => {
  const text = "if a: b; c\ndef f():\n# Note.\n    x = 1; y = (\n2); z = 3\n    w = 1 + \\\n 2\n";
  expect(await syntaxErrorsIn("a.py", text)).toEqual([]);
});

test("definitions lie inside the file and their owners, however it is damaged", async () => {
  const damage = fc.tuple(fc.constantFrom(...Object.keys(SAMPLES)), fc.nat(200), fc.nat(20), fc.string());
  let found = 0;
  const property = fc.asyncProperty(damage, async ([path, at, length, added]) => {
    const [sample] = SAMPLES[path];
    const text = sample.slice(0, at) + added + sample.slice(at + length);
    const check = (definitions, first, last) => {
      for (const { start, end, members } of definitions) {
        expect(first <= start && start <= end && end <= last).toBe(true);
        found++;
        check(members, start, end);
      }
    };
    check(await definitionsOf(path, text), 1, text.split("\n").length);
  });
  await fc.assert(property, { seed: 19, numRuns: 200 });
  expect(found).toBeGreaterThan(200);
});
