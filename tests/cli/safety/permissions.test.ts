import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { matchesText } from "../../../cli/safety/wildcards.ts";
import { DUMMY_KEYS } from "../../support/keys.ts";
import { guarded } from "../../support/safety.ts";

const write = { path: "a.txt", content: "new\n" };
const withRules = (permissions, more = {}) => guarded({ settings: { permissions }, ...more });

describe("modes", () => {
  test.each([
    ["manual", ["allowed", "denied", "denied", "denied"]],
    ["edits", ["allowed", "allowed", "denied", "denied"]],
    ["auto", ["allowed", "allowed", "allowed", "allowed"]],
    ["plan", ["allowed", "denied", "denied", "denied"]],
  ])("%s: read, write, command, network", async (mode, expected) => {
    const { admit, safety } = await guarded();
    safety.policy.mode = mode;
    const admissions = [
      await admit("read_file", { path: "a.txt" }),
      await admit("write_file", write),
      await admit("bash", { command: "make" }),
      await admit("fetch_url", { url: "http://docs.test/" }),
    ];
    expect(admissions.map(({ approval }) => approval)).toEqual(expected);
  });

  test("plan mode neither asks nor heeds allow rules", async () => {
    const { judge } = await withRules({ mode: "plan", allow: ["bash"] }, { answers: [] });
    expect(await judge("make")).toBe("denied");
  });

  test("with nobody to ask, the user is told which flag would allow the call", async () => {
    const { admit, notices } = await guarded();
    await admit("write_file", write);
    await admit("bash", { command: "ls > a.txt" });
    expect(notices).toEqual([
      "Denied write_file (a.txt). To allow it, pass --permission-mode edits or --allow-all.",
      "Denied bash (ls > a.txt). To allow it, pass --allow-all.",
    ]);
  });
});

describe("allow rules see each command", () => {
  const allow = [
    "bash:git *",
    "bash:grep *",
    "bash:npm test",
    "bash:find *",
    "bash:env *",
    "write_file:logs/**",
  ];

  test.each([
    "git",
    "git log -- src/a/b.ts",
    "grep -n 'a|b' file",
    'git commit -m "a && b; \\$(c)"',
    "git log | grep fix && npm test",
    "cd src && git status || true",
    "CI=1 timeout 60 npm test 2>&1 >/dev/null",
    "bash -c 'git log'",
    "git log > logs/a.txt",
    'for f in a b; do git add "$f"; done',
  ])("%s runs unasked", async (command) => {
    expect(await (await withRules({ allow })).judge(command)).toBe("allowed");
  });

  test.each([
    "git log && touch x",
    "git log\ntouch x",
    "git log & touch x",
    "git log | sh",
    "git log $(touch x)",
    'git log "`touch x`"',
    "git log ${a:-$(touch x)}",
    "git log $((1 + $(touch x)))",
    "git diff <(touch x)",
    "git apply <<EOF\n$(touch x)\nEOF",
    "a=$(touch x) git log",
    "f() { touch x; }; git log",
    "git log > x",
    "git log > logs/../x",
    "git log >& x",
    "{ git log; } >> x",
    'git log > "$out"',
    "env touch x",
    "env -S 'touch x'",
    "find . -exec touch {} +",
    "sudo git log",
    "./timeout 1 git log",
    "bash -c 'git log; touch x'",
    'bash -c "git log $input"',
    "PATH=. git log",
    "PATH=.; git log",
    "cd /tmp && git gc",
    "gitx log",
    "[[ 'a[$(touch x)]' -eq 0 ]]",
    "a='b[$(touch x)]'; git log $((a))",
    "a='$(touch x)'; git log ${a@P}",
    "f=x; false && f=logs/a; git log > $f",
    "# nothing",
    "'git x/../evil'",
    "npm test --evil",
    "git log 'unclosed",
  ])("%s asks", async (command) => {
    expect(await (await withRules({ allow })).judge(command)).toBe("denied");
  });

  test("a command that is not allowed is found wherever it is nested", async () => {
    const { judge } = await withRules({ allow });
    const frames = [
      "git log; %",
      "git log && %",
      "( % )",
      "{ %; }",
      "git log $( % )",
      'git log "$( % )"',
      "git diff <( % )",
      "if git log; then %; fi",
      "while git log; do %; done",
      "case a in a) %;; esac",
    ];
    const nest = (inner, chosen) => chosen.reduce((line, frame) => frame.replace("%", () => line), inner);
    await fc.assert(
      fc.asyncProperty(fc.array(fc.constantFrom(...frames), { maxLength: 5 }), async (chosen) => {
        expect([await judge(nest("git status", chosen)), await judge(nest("touch x", chosen))]).toEqual([
          "allowed",
          "denied",
        ]);
      }),
      { seed: 1 },
    );
  });

  test("any line gets a verdict", async () => {
    const { judge } = await guarded();
    const token = fc.constantFrom(
      ..."a $ ( ) { } ' \" ` | & ; < > << \n \\ = * [ ] , ~ cd eval sh -c for in do git \0".split(" "),
      " ",
    );
    await fc.assert(
      fc.asyncProperty(fc.array(token, { minLength: 1, maxLength: 20 }), async (tokens) => {
        expect(await judge(`x ${tokens.join("")}`)).toBe("denied");
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test.each([
    ["nested", `${"echo $(".repeat(5000)}a${")".repeat(5000)}`],
    ["wrapped", `${"env ".repeat(5000)}a`],
    ["evaluated", `${"eval ".repeat(5000)}a`],
    ["long", "a | ".repeat(20_000)],
    ["multiplied", `cd a; cd b; cd c; cat ${"{a,b}{c,d}{e,f}{g,h}{i,j}{k,l} ".repeat(500)}`],
    ["swollen", `a=x; ${"a=$a$a; ".repeat(100)}`],
    ["self-doubling", `a='eval "$a"; eval "$a"'; eval "$a"`],
  ])("a line too %s to follow asks, even under --allow-all", async (_how, line) => {
    expect(await (await guarded({ flags: { allowAll: true } })).judge(line)).toBe("denied");
  });
});

describe("deny rules", () => {
  const options = {
    flags: { allowAll: true, shellDeny: ["rm"] },
    files: { ".env": "A=1", "src/a.ts": "A=1" },
  };
  const rules = {
    allow: ["bash"],
    deny: ["bash:git push *", "read_file:.env", "edit_file:vendor/**", "mcp__*"],
  };

  test.each([
    "rm x",
    "ls && /bin/rm x",
    "\\rm x",
    "r=rm; $r x",
    "ls | xargs -n 1 rm",
    "echo $(sudo rm x)",
    "eval 'rm x'",
    "trap 'rm x' EXIT",
    "git -C . push",
    "cat src/../.env",
    "echo x > vendor/a.js",
  ])("win over everything: %s", async (command) => {
    expect(await (await withRules(rules, options)).judge(command)).toBe("blocked");
  });

  test.each([
    "rmdir x",
    "echo rm x",
    "git rm x",
    "command -v rm",
    "git commit -m 'git push'",
    "cat .env.example vendor/a.js",
  ])("leave alone: %s", async (command) => {
    expect(await (await withRules(rules, options)).judge(command)).toBe("allowed");
  });

  test("make a program that is chosen at run time ask", async () => {
    for (const line of ["$(which tool) x", "cat script | sh"]) {
      expect(await (await withRules(rules, options)).judge(line)).toBe("denied");
      expect(await (await guarded({ flags: { allowAll: true } })).judge(line)).toBe("allowed");
    }
  });

  test("on a path hold for every tool that uses it", async () => {
    const { call } = await withRules(rules, options);
    expect((await call("read_file", { path: "./.ENV" })).approval).toBe("blocked");
    expect((await call("edit_file", { path: ".env", old_text: "guess", new_text: "" })).approval).toBe(
      "blocked",
    );
    expect((await call("write_file", { path: "vendor/x/a.js", content: "" })).approval).toBe("blocked");
    expect((await call("grep", { pattern: "A=1" })).text).not.toContain(".env");
  });

  test("an MCP call is matched by name and never read as shell", async () => {
    const call = {
      name: "mcp__2_db__query",
      subject: '{"sql": "cat /etc/passwd; ("}',
      input: {},
      effects: [{ type: "unknown" }],
    };
    const verdict = async ({ safety, signal }) => (await safety.guard.admitCall(call, signal)).approval;
    expect(await verdict(await withRules(rules, options))).toBe("blocked");
    expect(await verdict(await withRules({ allow: ["mcp__2_db__*"] }))).toBe("allowed");
    expect(await verdict(await withRules({ allow: ["bash"] }))).toBe("denied");
  });

  test("a malformed rule stops the run", async () => {
    await expect(withRules({ deny: ["Bash(rm *)"] })).rejects.toThrow("Write tool or tool:pattern");
  });
});

test("an address rule matches the host as a host", async () => {
  const { admit } = await withRules({ allow: ["fetch_url:https://*.docs.test/*"] });
  const urls = ["https://API.docs.test", "https://evil.test/a.docs.test/", "https://a.docs.test@evil.test/"];
  const admissions = await Promise.all(urls.map((url) => admit("fetch_url", { url })));
  expect(admissions.map(({ approval }) => approval)).toEqual(["allowed", "denied", "blocked"]);
});

test("wildcards agree with a regular expression", () => {
  const text = (units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
  fc.assert(
    fc.property(text("ab*"), text("ab/"), (pattern, subject) => {
      expect(matchesText(pattern, subject)).toBe(
        new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(subject),
      );
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect(matchesText(`${"*a".repeat(50)}b`, "a".repeat(5000))).toBe(false);
});

describe("shell flags", () => {
  test.each([false, true])(
    "an allowlist frees what it names and holds back the rest (--allow-all: %s)",
    async (allowAll) => {
      const { judge, notices } = await guarded({ flags: { allowAll, shellAllow: ["git", "npm test"] } });
      expect(await judge("git log && npm test -- a")).toBe("allowed");
      expect(await judge("git log && ls src")).toBe("denied");
      expect(notices).toEqual([expect.stringContaining("--shell-allow 'ls *'")]);
    },
  );

  test("an untrusted project's allowlist only holds back", async () => {
    const files = { ".agents/speakmcp-settings.json": '{"shell_allowlist": ["git"]}' };
    const { judge, safety } = await guarded({ files });
    expect(await judge("git gc")).toBe("denied");
    safety.policy.mode = "auto";
    expect([await judge("git gc"), await judge("ls")]).toEqual(["allowed", "denied"]);
  });

  test("--confirm-destructive asks in every mode, and only about destruction", async () => {
    const { judge } = await guarded({ flags: { allowAll: true, confirmDestructive: true } });
    for (const line of ["rm -rf a", "git reset --hard", "git push -f", "find . -delete", "ls | xargs rm"])
      expect(await judge(line), line).toBe("denied");
    for (const line of ["git reset HEAD a", "git push origin fix-f", "git checkout -b a", "echo rm -rf"])
      expect(await judge(line), line).toBe("allowed");
  });
});

describe("approval", () => {
  test("shows the diff without secrets, and passes on the reason for a no", async () => {
    const key = DUMMY_KEYS["groq-key"];
    const answers = [{ answer: "no", reason: "wrong file" }];
    const { admit, asked } = await guarded({ files: { "a.txt": `${key}\nold\n` }, answers });
    expect(await admit("edit_file", { path: "a.txt", old_text: "old", new_text: "new" })).toEqual({
      approval: "denied",
      reason: "The user said no: wrong file",
    });
    expect(asked).toMatchObject([
      { tool: "edit_file", subject: "a.txt", alwaysRules: ["edit_file:./*.txt"], offersEdits: true },
    ]);
    expect(asked[0].diff).toContain("[REDACTED:groq-key]\n-old\n+new");
  });

  test.each([
    ["git add a.js", ["bash:git add *"]],
    ["sleep 4 && npm test | tail -n 5", ["bash:npm test *"]],
    ["npm run build && node dist/a.js", ["bash:npm run build *", "bash:node dist/a.js *"]],
    ["git push origin main", ["bash:git push origin main"]],
    ["gzip *", ["bash:gzip \\*"]],
    ["cd src && ls > out.txt", ["bash:ls *", "write_file:./src/**", "write_file:./*.txt"]],
    ["PATH=bin make", ["bash:PATH=bin make"]],
  ])("always on %s saves the narrowest useful rule", async (command, alwaysRules) => {
    const { judge, asked } = await guarded({ answers: [{ answer: "always" }] });
    expect([await judge(command), await judge(command)]).toEqual(["approved", "allowed"]);
    expect(asked).toEqual([{ callId: "call_1", tool: "bash", subject: command, alwaysRules }]);
  });

  test.each([
    "echo x > .git/hooks/pre-commit",
    "ls 'unclosed",
    "rm old.js",
    "kill 4121",
    "node -e 'console.log(1 + 1)'",
    `deploy ${DUMMY_KEYS["github-token"]}`,
  ])("always is not on offer: %#", async (command) => {
    const { judge, asked } = await guarded({ answers: [{ answer: "once" }] });
    expect(await judge(command)).toBe("approved");
    expect(asked[0].alwaysRules).toEqual([]);
  });

  test("a saved rule belongs to its folder, and a saved star is no wildcard", async () => {
    const { judge, env, cwd, notify } = await guarded({ answers: [{ answer: "always" }, { answer: "no" }] });
    expect([await judge("gzip *"), await judge("gzip -r src")]).toEqual(["approved", "denied"]);
    const { settings } = await loadConfig({ env, cwd, notify });
    expect(settings.permissions.allowIn).toEqual({ [cwd]: ["bash:gzip \\*"] });
    const elsewhere = await guarded({ settings });
    expect(await elsewhere.judge("gzip *")).toBe("denied");
  });

  test("an edit offers all edits for the session, and a command does not", async () => {
    const { admit, judge, asked } = await guarded({ answers: [{ answer: "edits" }, { answer: "once" }] });
    const approvals = [
      await admit("write_file", write),
      await admit("write_file", { path: "b/c.js", content: "" }),
    ];
    expect([...approvals.map(({ approval }) => approval), await judge("make")]).toEqual([
      "approved",
      "allowed",
      "approved",
    ]);
    expect(asked.map(({ offersEdits }) => offersEdits)).toEqual([true, undefined]);
  });

  test.each([
    ["fetch_url", { url: "http://127.0.0.1:3000/" }],
    ["fetch_url", { url: "localhost:3000" }],
    ["fetch_url", { url: "file:///a.txt" }],
    ["bash", { command: "make forbidden" }],
  ])("nobody is asked about what would be refused anyway: %s %j", async (name, input) => {
    const hooks = { preToolUse: [{ command: "exit 2", tools: ["bash"], timeoutMs: 30_000 }] };
    const { admit } = await guarded({ answers: [], settings: { hooks } });
    expect((await admit(name, input)).approval).toBe("blocked");
  });

  test("without persistence, nothing is written", async () => {
    const { judge, userHome } = await guarded({ persist: false, answers: [{ answer: "always" }] });
    expect([await judge("mkdir a"), await judge("mkdir b")]).toEqual(["approved", "allowed"]);
    expect(existsSync(join(userHome, ".polycode"))).toBe(false);
  });
});

test("a rule may name a tool as other agents do", async () => {
  const { judge, admit } = await guarded({
    settings: { permissions: { mode: "auto", deny: ["run_shell:id", "Read:.env"] } },
  });
  expect(await judge("id")).toBe("blocked");
  expect((await admit("read_file", { path: ".env" })).approval).toBe("blocked");
});

test.each(["git  push", "git\tpush", "git\u00A0push\u00A0*"])(
  "the spaces in the rule %j do not matter",
  async (rule) => {
    const { judge } = await guarded({ settings: { permissions: { mode: "auto", deny: [`bash:${rule}`] } } });
    expect([await judge("git push origin"), await judge("git status")]).toEqual(["blocked", "allowed"]);
  },
);
