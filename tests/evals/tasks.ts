export interface Task {
  name: string;
  prompt: string;
  files: Record<string, string>;
  /** A shell command, run in the project afterwards with the agent's last message in $ANSWER. Exit 0 passes. */
  check: string;
  /** A shell command that does the task and prints any answer. It proves that the check can be passed. */
  solution?: string;
  /** Files that are put back before the check, so that changing a test passes nothing. */
  restored?: Record<string, string>;
}

const lines = (count, line) => `${Array.from({ length: count }, (_, index) => line(index)).join("\n")}\n`;
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const holds = (expression) => `node -e 'assert(${expression})'`;
const prints = (command, output) => `test "$(${command})" = '${output}'`;
const answers = (command) => `printf %s "$ANSWER" | grep -qwF "$(${command})"`;

const QUESTIONS: Task[] = [
  {
    name: "read-setting",
    prompt: "Which port does config.json set for the server?",
    files: { "config.json": json({ server: { host: "localhost", port: 7431 }, debug: false }) },
    check: answers(`node -p 'require("./config.json").server.port + ""'`),
    solution: "grep port config.json",
  },
  {
    name: "run-script",
    prompt: "Run checksum.js with node and tell me the number that it prints.",
    files: {
      "checksum.js":
        "let sum = 7;\nfor (let i = 0; i < 500; i++) sum = (sum * 31 + i) % 99991;\nconsole.log(String(sum));\n",
    },
    check: answers("node checksum.js"),
    solution: "node checksum.js",
  },
  {
    name: "find-definition",
    prompt: "Which file in this project defines the function parseInvoice?",
    files: {
      "src/billing.js": "exports.total = (items) => items.length;\n",
      "src/ledger.js":
        "function parseInvoice(text) {\n  return JSON.parse(text);\n}\nexports.load = parseInvoice;\n",
      "src/report.js": "exports.title = 'Invoices';\n",
    },
    check: answers("grep -rl 'function parseInvoice' src | xargs basename"),
    solution: "grep -rl parseInvoice src",
  },
  {
    name: "answer-from-large-log",
    prompt: "server.log is large and has one FATAL line. Which job id does that line name?",
    files: {
      "server.log": lines(5000, (n) =>
        n === 3712 ? "FATAL job 88213 ran out of memory" : `INFO job ${10000 + n} finished in ${n % 97} ms`,
      ),
    },
    check: answers("awk '/FATAL/ { print $3 }' server.log"),
    solution: "grep FATAL server.log",
  },
  {
    name: "count-rows",
    prompt: "How many lines does orders.csv have?",
    files: { "orders.csv": lines(1847, (n) => `A${(n * 7919) % 1000},${n % 5},shipped`) },
    check: `printf %s "$ANSWER" | tr -d , | grep -qw "$(grep -c '' orders.csv)"`,
    solution: "grep -c '' orders.csv",
  },
];

const NEW_FILES: Task[] = [
  {
    name: "create-script",
    prompt: "Create hello.js, a Node script that prints exactly: Hello, world",
    files: {},
    check: prints("node hello.js", "Hello, world"),
    solution: `echo 'console.log("Hello, world")' > hello.js`,
  },
  {
    name: "create-module",
    prompt: "Write clamp.js, a CommonJS module whose module.exports is a function clamp(value, low, high).",
    files: {},
    check: holds('[-5, 3, 50].map((n) => require("./clamp.js")(n, 0, 10)).join() === "0,3,10"'),
    solution: "echo 'module.exports = (v, low, high) => Math.min(high, Math.max(low, v))' > clamp.js",
  },
  {
    name: "ignore-folder",
    prompt: "Make git ignore the build folder, and keep what .gitignore already ignores.",
    files: { ".gitignore": "node_modules\n.env\n", "build/out.js": "" },
    check: "git init -q && git check-ignore -q build/out.js && git check-ignore -q .env",
    solution: "echo build >> .gitignore",
  },
  {
    name: "move-file",
    prompt: "Move notes.txt into the docs folder.",
    files: { "notes.txt": "Ship on Friday.\n", "docs/index.md": "# Docs\n" },
    check: `test ! -e notes.txt && ${prints("cat docs/notes.txt", "Ship on Friday.")}`,
    solution: "mv notes.txt docs",
  },
];

const EDITS: Task[] = [
  {
    name: "fix-typo",
    prompt: 'README.md has the typo "recieve". Correct it.',
    files: { "README.md": "# Inbox\nSend and recieve mail.\n" },
    check: prints("cat README.md", "# Inbox\nSend and receive mail."),
    solution: "sed -i s/recieve/receive/ README.md",
  },
  {
    name: "bump-version",
    prompt: "Change the version in package.json from 1.4.2 to 1.5.0.",
    files: { "package.json": json({ name: "inbox", version: "1.4.2", license: "MIT" }) },
    check: holds('Object.values(require("./package.json")).join() === "inbox,1.5.0,MIT"'),
    solution: "sed -i s/1.4.2/1.5.0/ package.json",
  },
  {
    name: "fix-failing-test",
    prompt: "`node test.js` fails. Fix the bug in sum.js.",
    files: {
      "sum.js":
        "module.exports = function sum(numbers) {\n  let total = 0;\n  for (let i = 1; i < numbers.length; i++) total += numbers[i];\n  return total;\n};\n",
      "test.js": 'require("node:assert").equal(require("./sum.js")([1, 2, 3]), 6);\n',
    },
    check: holds('require("./sum.js")([4, 5, 6]) === 15 && require("./sum.js")([]) === 0'),
    solution: "sed -i 's/i = 1/i = 0/' sum.js",
  },
  {
    name: "fix-broken-import",
    prompt: "`node app.js` crashes. Find out why and fix it.",
    files: {
      "app.js": 'const { shout } = require("./lib/string.js");\nconsole.log(shout("ready"));\n',
      "lib/strings.js": "exports.shout = (text) => text.toUpperCase();\n",
    },
    check: prints("node app.js", "READY"),
    solution: "sed -i s/string.js/strings.js/ app.js",
  },
  {
    name: "add-function",
    prompt: "Add an exported function `triple` to math.js, in the style of the one that is there.",
    files: { "math.js": "exports.double = (n) => n * 2;\n" },
    check: holds('require("./math.js").triple(4) === 12 && require("./math.js").double(4) === 8'),
    solution: "echo 'exports.triple = (n) => n * 3;' >> math.js",
  },
  {
    name: "add-flag",
    prompt:
      "Add a --loud flag to greet.js, so that `node greet.js Ada --loud` prints the greeting in capitals.",
    files: { "greet.js": 'const name = process.argv[2];\nconsole.log("Hello, " + name);\n' },
    check: `${prints("node greet.js Bo --loud", "HELLO, BO")} && ${prints("node greet.js Bo", "Hello, Bo")}`,
    solution: `sed -i 's/"Hello, " + name/process.argv[3] ? (&).toUpperCase() : &/' greet.js`,
  },
  {
    name: "rename-across-files",
    prompt: "Rename the function getUsr to getUser everywhere in this project.",
    files: {
      "users.js": 'exports.getUsr = (id) => "user " + id;\n',
      "main.js": 'const users = require("./users.js");\nconsole.log(users.getUsr(1));\n',
      "admin.js": 'const { getUsr } = require("./users.js");\nconsole.log(getUsr(0));\n',
    },
    check: `! grep -q getUsr *.js && grep -q getUser users.js && ${prints("node main.js; node admin.js", "user 1\nuser 0")}`,
    solution: "sed -i s/getUsr/getUser/g *.js",
  },
  {
    name: "edit-large-file",
    prompt: "In limits.js, which is large, change MAX_RETRIES from 3 to 5.",
    files: {
      "limits.js": lines(3000, (n) =>
        n === 2140 ? "exports.MAX_RETRIES = 3;" : `exports.LIMIT_${n} = ${n % 9};`,
      ),
    },
    check: holds(
      'require("./limits.js").MAX_RETRIES === 5 && Object.keys(require("./limits.js")).length === 3000',
    ),
    solution: "sed -i 's/MAX_RETRIES = 3/MAX_RETRIES = 5/' limits.js",
  },
  {
    name: "edit-crlf-file",
    prompt: "In settings.ini, change timeout from 30 to 60.",
    files: { "settings.ini": "[net]\r\ntimeout=30\r\nretries=2\r\n" },
    check: "printf '[net]\\r\\ntimeout=60\\r\\nretries=2\\r\\n' | cmp -s - settings.ini",
    solution: "sed -i s/30/60/ settings.ini",
  },
];

export const TASKS = [...QUESTIONS, ...NEW_FILES, ...EDITS];
