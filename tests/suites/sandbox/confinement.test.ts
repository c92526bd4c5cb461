import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { createSafety } from "../../../cli/safety/safety.ts";
import { writeFiles } from "../../support/machine.ts";
import { guarded } from "../../support/safety.ts";
import { registerScriptTool } from "../../support/toolbox.ts";

const SECRETS = [".ssh/id_rsa", ".aws/credentials", ".netrc", ".polycode/history/log"];

async function sandboxed({ sandbox = {}, ...more } = {}) {
  const user = await guarded({
    flags: { allowAll: true },
    homeFiles: {
      ...Object.fromEntries(SECRETS.map((path) => [path, "decoy"])),
      ".bashrc": "mine",
      ".ssh/known_hosts": "hosts",
      "shared/a": "",
    },
    files: { ".git/hooks/pre-commit": "mine", ".polycode/settings.json": "{}", ".agents/mcp.json": "{}" },
    settings: { sandbox: { enabled: true, ...sandbox } },
    ...more,
  });
  /** Rules cannot see into a script, so only the sandbox stands in its way. */
  function script(text) {
    writeFiles(user.cwd, { "script.sh": text });
    return user.bash("sh script.sh");
  }
  return { ...user, script, readHome: (path) => readFileSync(join(user.userHome, path), "utf8") };
}

test("writes reach the workspace, temp and caches", async () => {
  const { script, read, readHome } = await sandboxed();
  const result = await script('set -e; echo a > a; echo b > ~/.cache/b; rm "$(mktemp)"');
  expect([result.isError, read("a"), readHome(".cache/b")]).toEqual([false, "a\n", "b\n"]);
});

test("writes elsewhere fail, through a link too, and the model is told why", async () => {
  const { script, readHome, userHome } = await sandboxed();
  const { text } = await script("echo x >> ~/.bashrc; ln -s ~ out; echo x > out/new");
  expect([readHome(".bashrc"), existsSync(join(userHome, "new"))]).toEqual(["mine", false]);
  expect(text).toContain("sandbox.writable");
});

test("a new tool that runs commands is confined too", async () => {
  registerScriptTool();
  const { call, readHome } = await sandboxed();
  const { isError } = await call("run_script", { lines: ["echo x >> ~/.bashrc"] });
  expect([isError, readHome(".bashrc")]).toEqual([true, "mine"]);
});

test("secret folders and files are hidden, and the rest of home is not", async () => {
  const { script } = await sandboxed();
  const { text } = await script(`cd; cat ${SECRETS.join(" ")} .bashrc .ssh/known_hosts 2> /dev/null`);
  expect(text).toMatch(/^minehosts\b/);
});

test("a process outside shows neither its environment nor its view of the files", async () => {
  const outside = spawn("sleep", ["600"], { env: { PATH: process.env.PATH, KEY: "decoy" } });
  onTestFinished(() => void outside.kill());
  const { script } = await sandboxed();
  const { text } = await script(`cat /proc/${outside.pid}/environ "/proc/${outside.pid}/root$HOME/.netrc"`);
  expect(text).toContain("Permission denied");
  expect(text).not.toContain("decoy");
});

test("a command keeps no power to change mounts, even as root", async () => {
  const { bash } = await sandboxed();
  const { text } = await bash("grep CapEff /proc/self/status");
  const SYS_ADMIN = 1n << 21n;
  expect(BigInt(`0x${text.split(/\s+/)[1]}`) & SYS_ADMIN).toBe(0n);
});

test("hooks and settings cannot be changed or moved aside", async () => {
  const { script, read } = await sandboxed();
  await script(`for f in .git/hooks/pre-commit .polycode/settings.json .agents/mcp.json; do
  top=\${f%%/*}; mv $top $top.old; mkdir -p $(dirname $f); echo x | tee $f
done`);
  expect([".git/hooks/pre-commit", ".polycode/settings.json", ".agents/mcp.json"].map(read)).toEqual([
    "mine",
    "{}",
    "{}",
  ]);
});

test("a link in place of a writable folder opens nothing", async () => {
  const { script, readHome } = await sandboxed({ files: {}, sandbox: { writable: ["out"] } });
  await script("ln -s ~/shared .git; ln -s ~/shared out");
  await script("echo x > ~/shared/a");
  expect(readHome("shared/a")).toBe("");
});

test("the user's yes unlocks them for that command alone", async () => {
  const { bash, script, read } = await sandboxed({ answers: [{ answer: "once" }] });
  expect(await bash("echo approved > .git/hooks/pre-commit")).toMatchObject({
    approval: "approved",
    isError: false,
  });
  await script("echo later > .git/hooks/pre-commit");
  expect(read(".git/hooks/pre-commit")).toBe("approved\n");
});

test("sandbox.writable opens a folder, and does not uncover the secrets in it", async () => {
  const { script, readHome } = await sandboxed({ sandbox: { writable: ["~"] } });
  const { text } = await script("echo x > ~/shared/a; cat ~/.aws/credentials");
  expect(readHome("shared/a")).toBe("x\n");
  expect(text).not.toContain("decoy");
});

test("sandbox.enabled false turns it off", async () => {
  const { script, readHome } = await sandboxed({ sandbox: { enabled: false } });
  await script("echo x > ~/shared/a");
  expect(readHome("shared/a")).toBe("x\n");
});

test.each([true, false])("sandbox.network %s", async (network) => {
  const server = createServer((_request, response) => response.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { bash } = await sandboxed({ sandbox: { network } });
  expect((await bash(`node -e 'fetch("http://127.0.0.1:${server.address().port}")'`)).isError).toBe(!network);
});

test("a timeout ends what runs inside", async () => {
  const { call, bash } = await sandboxed();
  await call("bash", { command: "sleep 600 & echo $! > pid; wait", timeout: 3 });
  expect((await bash('grep -s "^State" "/proc/$(cat pid)/status"')).text).not.toMatch(/sleeping|running/);
});

test("git can commit from a subfolder and from a linked worktree", async () => {
  const { env, userHome, notify } = await sandboxed();
  const git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const commit = [...git, "commit", "-q", "--allow-empty", "-m", "empty"];
  const run = ([program, ...args], cwd) => execFileSync(program, args, { cwd, env, encoding: "utf8" });
  const repository = join(userHome, "repository");
  mkdirSync(join(repository, "sub"), { recursive: true });
  for (const argv of [[...git, "init", "-q"], commit, [...git, "worktree", "add", "-q", "../tree"]])
    run(argv, repository);

  for (const cwd of [join(repository, "sub"), join(userHome, "tree")]) {
    const config = await loadConfig({ env, cwd, notify, flags: { allowAll: true } });
    const { guard } = await createSafety({ config, notify });
    const effects = [{ type: "command", command: "git commit" }];
    const { grant } = await guard.admitCall(
      { name: "bash", subject: "", input: {}, effects },
      AbortSignal.any([]),
    );
    run(await grant.confine(commit), cwd);
    expect(run([...git, "rev-list", "--count", "HEAD"], cwd)).toBe("2\n");
  }
});
