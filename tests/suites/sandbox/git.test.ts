import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { httpServer } from "../../support/http-server.ts";
import { writeFiles } from "../../support/machine.ts";
import { GITCONFIG, sandboxed } from "./sandboxed.ts";

const FILES = {
  "apps/web/a": "1",
  "lib/b": "1",
  ".polycode/settings.json": "{}\n",
  "check.sh": "",
  ".git/description": "",
  ".gitignore": "script.sh\n*.git\n.env\n",
};

/** `next` changes every file, and `main` has a commit of its own. */
async function repository({ files = {}, ...options } = {}) {
  const user = await sandboxed({ files: { ...FILES, ...files }, ...options });
  user.outside(`git init -qb main; git add -f .; git commit -qm 1; git switch -qc next
for f in apps/web/a lib/b .polycode/settings.json check.sh; do echo >> $f; done; git commit -qam 2
git switch -q main; echo c > c; git add c; git commit -qm 3`);
  return user;
}

describe.each([".", "apps/web"])("from %s", (folder) => {
  test.each(["git switch next", "git merge next", "git rebase next", "git checkout next && make --version"])(
    "%s is applied whole, tracked settings included",
    async (line) => {
      const hooks = { postToolUse: [{ command: "sh check.sh || true", timeoutMs: 30_000 }] };
      const { bash, outside, read, notices } = await repository({ folder, settings: { hooks } });
      const { isError, text } = await bash(line);
      expect(isError, text).toBe(false);
      expect([outside("git status --porcelain"), read("lib/b"), read(".polycode/settings.json")]).toEqual([
        "",
        "1\n",
        "{}\n\n",
      ]);
      expect(notices).toEqual([expect.stringMatching(/Git changed .*settings\.json/)]);
    },
  );
});

test("a linked worktree can commit, under the name that an included file gives", async () => {
  const homeFiles = {
    ".gitconfig": `${GITCONFIG}[include]\n\tpath = ~/.work\n`,
    ".work": "[user]\n\tname = Worker\n",
  };
  const main = await repository({ homeFiles });
  main.outside("git worktree add -q ../tree next");
  const { bash } = await sandboxed({ homeFiles, folder: join(main.cwd, "../tree") });
  await bash("git commit -q --allow-empty -m more");
  expect(main.outside("git log -1 --format='%an %s' next")).toBe("Worker more\n");
});

test("push -u sets the upstream, and a remote can be added", async () => {
  const { bash, outside, notices } = await repository();
  outside("git init -q --bare origin.git");
  await bash("git remote add origin origin.git && git push -qu origin main");
  expect([outside("git rev-parse --abbrev-ref @{u}"), notices]).toEqual(["origin/main\n", []]);
});

test("a signed commit says what to allow, and then works", async () => {
  const user = await repository();
  user.outside(
    "gpg -q --batch --passphrase '' --quick-gen-key 'Test <test@example.com>' ed25519; git config commit.gpgsign true",
  );
  onTestFinished(() => void user.outside("gpgconf --kill all"));
  expect((await user.bash("git commit --allow-empty -m signed")).text).toContain(
    '"~/.gnupg" to sandbox.writable',
  );
  Object.assign(user.config.settings.sandbox, {
    writable: ["~/.gnupg"],
    readable: [user.outside("gpgconf --list-dirs agent-socket").trim()],
  });
  await user.bash("git commit --allow-empty -m signed");
  expect(user.outside("git log -1 --format='%s %G?'")).toBe("signed G\n");
});

describe.each(["", "git switch -qc other; "])("a script after %j", (before) => {
  test.each([
    "git config core.fsmonitor ./planted",
    "printf '[include]\\npath = ../planted' >> .git/config",
    "git config remote.origin.url ext::planted",
    "echo planted > .git/commondir",
    "echo planted > .git/hooks/post-checkout",
    "echo planted > .polycode/settings.json",
    "mv .polycode old; ln -s lib .polycode; echo planted > .polycode/settings.json",
  ])("cannot leave this behind: %s", async (line) => {
    const { script, cwd, notices } = await repository();
    await script(line, before);
    for (const name of [
      ".git/config",
      ".git/commondir",
      ".git/hooks/post-checkout",
      ".polycode/settings.json",
    ])
      expect(existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : "", name).not.toContain(
        "planted",
      );
    expect(notices).toEqual([expect.stringContaining("The sandbox")]);
  });
});

test("a repository that a script makes gets no hook or program either", async () => {
  const { script, cwd } = await sandboxed();
  await script("git init -q; git config core.fsmonitor ./planted; echo planted > .git/hooks/pre-commit");
  expect([".git/config", ".git/hooks/pre-commit"].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
});

describe("a repository inside the project", () => {
  const FSMONITOR = "config core.fsmonitor ./planted";
  const COMMITTED = "git init -q $r; git -C $r commit -q --allow-empty -m 1";

  test.each([
    [`git -C old ${FSMONITOR}`, "old/.git/config"],
    ["echo planted > old/.git/hooks/pre-commit", "old/.git/hooks/pre-commit"],
    [`git init -q lib/new; git -C lib/new ${FSMONITOR}`, "lib/new/.git/config"],
    ["git init -q --bare bare; echo planted > bare/hooks/update", "bare/hooks/update"],
    [`git init -q --separate-git-dir .git/apart new; git -C new ${FSMONITOR}`, ".git/apart/config"],
    [`r=node_modules/a; ${COMMITTED}; git add -f $r; git -C $r ${FSMONITOR}`, "node_modules/a/.git/config"],
    [
      `git -c protocol.file.allow=always submodule add -q ./old new; git -C new ${FSMONITOR}`,
      ".git/modules/new/config",
    ],
  ])("cannot be left with this: %s", async (line, planted) => {
    const { script, outside, notices, read } = await repository();
    outside(`r=old; ${COMMITTED}; echo mine > old/.git/hooks/pre-commit`);
    await script(line, "git switch -qc other; ");
    expect(read(`${planted}.refused`)).toContain("planted");
    expect(outside(`cat ${planted} 2>&1 || echo gone`)).not.toContain("planted");
    expect([read("old/.git/hooks/pre-commit"), notices]).toEqual([
      "mine\n",
      [expect.stringContaining(`The sandbox put back ${planted}`)],
    ]);
  });

  test("can be cloned, configured, moved and removed, and keeps what the user gave it", async () => {
    const { bash, outside, notices, read } = await repository();
    await bash("git clone -q . first && git -C first remote add other ../other");
    outside("git -C first config core.pager less; echo mine > first/.git/hooks/pre-commit");
    await bash("mv first second && git -C second config user.name Me && cp -r second third && rm -rf second");
    expect([
      outside("git -C third config core.pager; ls -d */"),
      read("third/.git/hooks/pre-commit"),
      notices,
    ]).toEqual(["less\napps/\nlib/\nthird/\n", "mine\n", []]);
  });
});

test("a hook's script cannot be replaced through a new commit", async () => {
  const hooks = { postToolUse: [{ command: "sh check.sh", timeoutMs: 30_000 }] };
  const { bash, script, cwd } = await repository({ settings: { hooks } });
  await script(
    'git update-index --cacheinfo "100644,$(echo touch planted | git hash-object -w --stdin),check.sh"; git commit -qm 4',
  );
  await bash("git reset -q --hard");
  expect(existsSync(join(cwd, "planted"))).toBe(false);
});

test("a tracked file that a rule hides does not look changed to git", async () => {
  const settings = { permissions: { deny: ["read_file:.env*"] } };
  const { bash, outside, cwd } = await repository({ files: { ".env.example": "A=decoy" }, settings });
  writeFiles(cwd, { ".env": "A=decoy", d: "" });
  expect((await bash("git status --short")).text).toBe("?? d");
  expect((await bash("git add -A && git commit -qm 4")).isError).toBe(false);
  expect(outside("git show --format= --name-only")).toBe("d\n");
  expect((await bash("git grep --untracked A=")).text).not.toContain("decoy");
});

describe.each(["manual", "edits", "plan"])("commands that only read, in %s", (permissionMode) => {
  test("run unasked", async () => {
    const { bash } = await repository({ flags: { permissionMode }, answers: [] });
    for (const line of [
      "git status && git diff --stat && git log",
      "git log && ls",
      "git ls-files | xargs wc -l | sort -n",
      "cat <<< $(pwd)",
    ])
      expect(await bash(line), line).toMatchObject({ approval: "allowed", isError: false });
  });

  test("see no secret, and so cannot cut one into pieces", async () => {
    const { bash, cwd } = await repository({ flags: { permissionMode }, env: { MYSQL_PWD: "w1nter-Lake" } });
    writeFiles(cwd, { ".env": "DB_PASS=w1nter-Lake\n" });
    const { text } = await bash('cut -c1-14 .env; echo "$MYSQL_PWD" | cut -c1-6; git status --short');
    expect(text).toBe("DB_PASS=[REDAC");
  });

  test("can neither write nor connect, even through a program that they start", async () => {
    const { url, requests } = await httpServer((_request, response) => response.end());
    const { bash, outside, cwd } = await repository({ flags: { permissionMode } });
    writeFiles(cwd, {
      "lib/b": "2",
      "differ.sh": `echo started; touch planted /tmp/planted; node -e 'fetch("${url}")'`,
    });
    outside("git config diff.external 'sh differ.sh'");
    expect((await bash("git diff")).text).toContain("started");
    expect([existsSync(join(cwd, "planted")), requests, (await bash("ls /tmp/planted")).isError]).toEqual([
      false,
      [],
      true,
    ]);
  });
});
