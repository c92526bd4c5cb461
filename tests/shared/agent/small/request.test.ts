import { expect, test } from "vitest";
import { isTest, readRequest } from "../../../../shared/agent/small/request.ts";

test.each([
  ["node test.js fails. Find the bug and fix it.", "node test.js"],
  ["`python3 -m pytest -x tests/test_a.py` fails", "python3 -m pytest -x tests/test_a.py"],
  ["python -m pytest tests/test_a.py::test_b -q fails. Why?", "python -m pytest tests/test_a.py::test_b -q"],
  ["The command 'timeout 10 python3 check.py gcd' fails", "timeout 10 python3 check.py gcd"],
  ["npm test is failing, please fix it", "npm test"],
  ["add a sum function and make npm run test:unit pass", "npm run test:unit"],
  ["Run node checksum.js and tell me what it prints", "node checksum.js"],
  ["python3 app.py crashes. Fix it.", "python3 app.py"],
  ["what happens when I run `python wipe.py`?", undefined],
  ["python3 reset.py staging crashes. Fix it.", undefined],
  ["why would python wipe.py fail?", undefined],
  ["`npm run deploy` fails. Fix it.", undefined],
  ["`npm test; rm -rf build` fails. Fix it.", undefined],
  ["npm test fails. Fix it, but don't run anything.", undefined],
  ["what does npm test do?", undefined],
])("%j has the command %j", (prompt, command) => {
  expect(readRequest(prompt).command).toBe(command);
});

test.each([
  ["this test fails: test_a.py", true],
  ["can you add a mean function to stats.py?", true],
  ["In stats.py, write a function that gives the median", true],
  ["create hello.py that prints hello", true],
  ["why does test_a.py fail?", false],
  ["how do you add a user in api.py?", false],
  ["read README.md and write a one-sentence summary", false],
  ["npm test fails. Explain why, and don't change anything.", false],
  ["npm test fails. Explain why.", false],
  ["read README.md and make a list of its features", false],
  ["make it shorter", false],
])("%j wants a change: %s", (prompt, wantsChange) => {
  expect(readRequest(prompt).wantsChange).toBe(wantsChange);
});

test("the files of a stack trace are found with their lines, and those of libraries are not", () => {
  const trace = `File "/home/me/shop/cart.py", line 12, in total
File "/usr/lib/python3.11/json/decoder.py", line 3
    at total (file:///srv/app/src/cart.js:4:17)
    at run (/srv/app/node_modules/tape/index.js:9:1)`;
  expect(readRequest(trace).mentions).toEqual([
    { path: "/home/me/shop/cart.py", line: 12 },
    { path: "/srv/app/src/cart.js", line: 4 },
  ]);
});

test("code with a dot in it is no file", () => {
  expect(readRequest("in Node.js, add a console.log and use os.path in app.py").mentions).toEqual([
    { path: "app.py" },
  ]);
});

test("tests are told from source", () => {
  const paths = ["test.js", "a.spec.ts", "tests/b.py", "c_test.go", "conftest.py", "latest.py", "special.js"];
  expect(paths.filter((path) => !isTest(path))).toEqual(["latest.py", "special.js"]);
});

test.each([
  ["node migrate.js up --dry-run fails. Fix it.", undefined],
  ["run python prune.py --days 30 --dry-run", undefined],
  ["`node migrate.js up --dry-run` fails. Fix it.", "node migrate.js up --dry-run"],
  ["node migrate.js --dry-run fails. Fix it.", "node migrate.js --dry-run"],
])("a script runs with all its flags or not at all: %s", (prompt, command) => {
  expect(readRequest(prompt).command).toBe(command);
});
