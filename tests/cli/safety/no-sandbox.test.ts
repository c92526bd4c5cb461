import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { guarded } from "../../support/safety.ts";

const withoutBubblewrap = (sandbox) =>
  guarded({ env: { PATH: "" }, flags: { allowAll: true }, settings: { sandbox } });

test("where there is no sandbox, commands run, the user is told once, and the result says so", async () => {
  const { bash, notices, safety } = await withoutBubblewrap({});
  const wasSandboxed = safety.watchSandbox();
  expect([(await bash("echo a")).text, (await bash("echo b")).text, wasSandboxed()]).toEqual([
    "a",
    "b",
    false,
  ]);
  expect(notices).toEqual([expect.stringContaining("without a sandbox")]);
});

test("a sandbox that was turned off is not missed", async () => {
  const { bash, notices } = await withoutBubblewrap({ enabled: false });
  expect([(await bash("echo a")).text, notices]).toEqual(["a", []]);
});

test("a network that stays on, with the sandbox turned off, is told of", async () => {
  const { bash, notices } = await withoutBubblewrap({ enabled: false, network: false });
  await bash("echo a");
  expect(notices).toEqual([expect.stringContaining("can reach the network")]);
});

test.each([{ enabled: true }, { network: false }])("%j is never silently ignored", async (sandbox) => {
  const { bash } = await withoutBubblewrap(sandbox);
  expect((await bash("true")).text).toContain("Settings require the sandbox");
});

async function unconfined(permissions, more = {}) {
  const user = await guarded({
    files: { "src/a.js": "", "build/a": "", ".env": "" },
    homeFiles: { "Documents/cv.txt": "", ".bashrc": "" },
    settings: { sandbox: { enabled: false }, permissions },
    ...more,
  });
  const verdicts = async (lines, expected) => {
    for (const line of lines) expect(await user.judge(line), line).toBe(expected);
  };
  return { ...user, verdicts };
}

describe("auto", () => {
  test("asks before destroying what is outside the project", async () => {
    const { verdicts } = await unconfined({ mode: "auto" });
    const lines = [
      "rm -rf ~/Documents",
      "rm -rf ../home",
      "cd ~ && rm -r Documents",
      "find ~/Documents -delete",
      "find ~/Documents -type f | xargs rm",
      "mv ~/Documents build",
      "echo > ~/.bashrc",
      "sed -i s/a/b/ ~/.bashrc",
      'rm -rf "$(cat list)"',
      "git -C ~/Documents clean -fdx",
      "git push --force",
      "pkill node",
    ];
    await verdicts(lines, "denied");
  });

  test("leaves other work alone", async () => {
    const { verdicts } = await unconfined({ mode: "auto", allow: ["bash:pkill vite"] });
    const lines = [
      "rm -rf build",
      "git reset --hard",
      "cp ~/Documents/cv.txt src",
      "ls > /dev/null",
      "kill $!",
    ];
    await verdicts([...lines, "find . -name a | xargs rm", "echo a > ~/new.txt", "pkill vite"], "allowed");
  });
});

describe.each(["manual", "plan"])("commands that only read, in %s", (mode) => {
  test("run unasked while they stay in the project", async () => {
    const { verdicts } = await unconfined({ mode });
    const lines = [
      "ls -la src",
      "cat src/*.js | wc -l",
      "cd src && rg -n /api/",
      "sed -n 1,5p src/a.js 2>/dev/null",
    ];
    await verdicts([...lines, "find . -name '*.js' | sort | head", "grep -rn x ."], "allowed");
  });

  test("do not when they could leave it, write, or start a program", async () => {
    const { verdicts, cwd, userHome } = await unconfined({ mode });
    symlinkSync(userHome, join(cwd, "link"));
    const leaving = [
      "cat ~/.bashrc",
      "ls ..",
      "cut -c1-20 .env",
      "cat link/.bashrc",
      "cd && ls",
      "grep -R x .",
      "rg --files ~",
      "cat $X",
    ];
    const writing = [
      "ls > a",
      "sort -o a src/a.js",
      "sed -i s/a/b/ src/a.js",
      "sed 'w a' src/a.js",
      "uniq src/a.js b",
    ];
    const running = [
      "find . -exec ls {} +",
      "rg --pre sh x",
      "ls $(make)",
      "./ls",
      "PATH=. ls",
      "sed e src/a.js",
    ];
    await verdicts(
      [...leaving, ...writing, ...running, "printf -v 'a[$(make)]' x", "echo a | xargs cat"],
      "denied",
    );
  });
});

test("git reads unasked only while its config can start no program", async () => {
  const { verdicts, cwd, env } = await unconfined({});
  const git = (...args) => execFileSync("git", args, { cwd, env });
  git("init", "-q");
  await verdicts(["git status && git diff --stat && git log", "git branch -a"], "allowed");
  await verdicts(
    ["git -c core.pager=sh log", "git diff --output=a", "git branch new", "git stash"],
    "denied",
  );
  git("config", "core.fsmonitor", "./watch");
  await verdicts(["git status"], "denied");
});

test("a search asks when rules keep files back", async () => {
  const { verdicts } = await unconfined({ deny: ["read_file:.env*"] });
  await verdicts(["grep -r DB .", "rg -uu DB"], "denied");
  await verdicts(["grep DB src/a.js"], "allowed");
});
