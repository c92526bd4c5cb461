import fc from "fast-check";
import { expect, test } from "vitest";
import { codeBlocksIn, editBetween, mergeCode } from "../../../../shared/agent/small/code-edits.ts";

const PYTHON = `import os


def mean(xs):
    """The average."""
    return sum(xs) / (len(xs) - 1)


class Cart:
    def total(self):
        return 0

    def size(self):
        return 1


if __name__ == "__main__":
    result = mean([1])
`;
const JS = "function add(a, b) {\n  return a - b;\n}\n\nmodule.exports = { add };\n";

test.each([
  [
    "a function, with its docstring kept",
    PYTHON,
    "def mean(xs):\n    return sum(xs) / len(xs)\n",
    ["(len(xs) - 1)", "len(xs)"],
  ],
  ["a method given alone", PYTHON, "def total(self):\n  return 5\n", ["return 0", "return 5"]],
  [
    "a class that leaves a method out",
    PYTHON,
    "class Cart:\n    def size(self):\n        return 2\n    # ...\n",
    ["return 1", "return 2"],
  ],
  ["a bare line", JS, "return a + b;\n", ["a - b", "a + b"]],
  [
    "a function among examples",
    JS,
    "const { add } = require('./add');\nfunction add(a, b) {\n    return a + b;\n}\nconsole.log(add(1, 2));\n",
    ["a - b", "a + b"],
  ],
  [
    "an exported function that lost its keyword",
    `export ${JS}`,
    "function add(a, b) {\n  return a + b;\n}\n",
    ["a - b", "a + b"],
  ],
  [
    "an exported arrow",
    "module.exports = (a, b) => a - b;\n",
    "module.exports = (a, b) => a + b;\n",
    ["a - b", "a + b"],
  ],
  ["a constant", "const PORT = 80;\nlisten(PORT);\n", "const PORT = 8080;\n", ["80", "8080"]],
])("places %s", (_what, file, block, [from, to]) => {
  expect(mergeCode(file, [block], false)).toBe(file.replace(from, to));
});

test.each([
  ["the same code with a comment", "def total(self):\n    return 0  # fixed\n"],
  ["a function with part of it left out", "def mean(xs):\n    check(xs)\n    # ... rest of the function\n"],
  ["an example of use", "def size(self):\n    return 1\n\nresult = mean([1, 2, 3])\nprint(result)\n"],
  ["a function that nothing needs", "def other():\n    return 1\n"],
  ["a command", "python3 -m pytest\n"],
])("%s changes nothing", (_what, block) => {
  expect(mergeCode(PYTHON, [block], false)).toBe(PYTHON);
});

test("a quotation of the old code does not undo the new", () => {
  const [old, fixed] = [
    "function add(a, b) {\n  return a - b;\n}\n",
    "function add(a, b) {\n  return a + b;\n}\n",
  ];
  for (const blocks of [
    [old, fixed],
    [fixed, old],
  ])
    expect(mergeCode(JS, blocks, false)).toContain("a + b");
});

test("a new function goes before the file's ending, with its import and its export", () => {
  expect(
    mergeCode(PYTHON, ["import math\n\ndef root(x):\n    return math.sqrt(x)\n\nprint(root(4))\n"], true),
  ).toBe(
    PYTHON.replace("import os\n", "import os\nimport math\n").replace(
      "\n\nif __name__",
      "\n\ndef root(x):\n    return math.sqrt(x)\n\n\nif __name__",
    ),
  );
  for (const exported of ["module.exports = { half };\n", ""])
    expect(mergeCode(JS, [`function half(x) {\n  return x / 2;\n}\n${exported}`], true)).toBe(
      JS.replace(
        "module.exports = { add };",
        "function half(x) {\n  return x / 2;\n}\n\nmodule.exports = { add, half };",
      ),
    );
});

test("a block that never closes is no code", () => {
  expect(codeBlocksIn("Here:\n```py\na = 1\n```\nand\n```py\ndef f(")).toEqual(["a = 1\n"]);
});

test("an edit between two texts stands once in the first and makes the second", () => {
  const text = fc
    .array(fc.constantFrom("a", "b", "  c", ""), { minLength: 1, maxLength: 8 })
    .map((lines) => `x\n${lines.join("\n")}`);
  fc.assert(
    fc.property(text, text, (before, after) => {
      const { old_text, new_text } = editBetween(before, after);
      expect(before.indexOf(old_text)).toBe(before.lastIndexOf(old_text));
      expect(before.replace(old_text, new_text)).toBe(after);
    }),
    { seed: 1, numRuns: 500 },
  );
});
