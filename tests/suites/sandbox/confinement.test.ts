import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../../cli/system/process/find-program.ts";
import { httpServer } from "../../support/http-server.ts";
import { processesOf, tempDir, writeFiles } from "../../support/machine.ts";
import { isRunning } from "../../support/processes.ts";
import { registerScriptTool } from "../../support/toolbox.ts";
import { sandboxed } from "./sandboxed.ts";

const ONCE = { answer: "once" };

describe("reading", () => {
  const PRIVATE = {
    ".npmrc": "registry=http://registry.test/\n//registry.test/:_authToken=decoy\n",
    ".config/pip/pip.conf": "[global]\nindex-url = https://me:decoy@index.test/simple\n",
    ...Object.fromEntries(
      `.ssh/id_rsa .aws/credentials .netrc .pgpass .my.cnf .cargo/credentials.toml .gradle/gradle.properties
      .polycode/history/log .bash_history .cache/browser/cookies Documents/cv.txt code/other/.env`
        .split(/\s+/)
        .map((path) => [path, "decoy"]),
    ),
  };

  test("personal files, credentials and other projects are not there", async () => {
    const { script, cwd } = await sandboxed({ homeFiles: { ...PRIVATE, ".ssh/known_hosts": "hosts" } });
    const elsewhere = tempDir();
    for (const folder of [elsewhere, dirname(cwd)]) writeFiles(folder, { "other/.env": "decoy" });
    const { text } = await script(
      `cat ../other/.env ${elsewhere}/other/.env; cd; cat ${Object.keys(PRIVATE).join(" ")} .ssh/known_hosts`,
    );
    expect(text).not.toMatch(/decoy|REDACTED/);
    for (const kept of ["hosts", "registry=http://registry.test/", "https://index.test/simple"])
      expect(text).toContain(kept);
  });

  test("sandbox.readable opens a path, for reading alone", async () => {
    const { script, readHome } = await sandboxed({
      homeFiles: PRIVATE,
      sandbox: { readable: ["~/Documents", "~/.pgpass", "$UNSET"] },
    });
    expect((await script("cat ~/Documents/cv.txt ~/.pgpass; echo x > ~/Documents/cv.txt")).text).toMatch(
      /^decoydecoy/,
    );
    expect(readHome("Documents/cv.txt")).toBe("decoy");
  });

  test("sandbox.writable opens a folder, and does not uncover the secrets in it", async () => {
    const { script, readHome } = await sandboxed({ homeFiles: PRIVATE, sandbox: { writable: ["~"] } });
    expect((await script("echo x > ~/Documents/cv.txt; cat ~/.aws/credentials ~/.npmrc")).text).not.toContain(
      "decoy",
    );
    expect(readHome("Documents/cv.txt")).toBe("x\n");
  });

  test("a toolchain in the home folder works, through a link too", async () => {
    const homeFiles = {
      "sdk/v1/bin/greet": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/words"',
      "sdk/v1/lib/words": "hello",
    };
    const { bash, userHome, env } = await sandboxed({ homeFiles });
    chmodSync(join(userHome, "sdk/v1/bin/greet"), 0o755);
    mkdirSync(join(userHome, ".local/bin"), { recursive: true });
    symlinkSync("../../sdk/v1/bin/greet", join(userHome, ".local/bin/greet"));
    env.PATH += `:${userHome}/.local/bin`;
    expect((await bash("greet")).text).toBe("hello");
  });

  test("a profile's links to the system's programs cost no mount each", async () => {
    const { bash, userHome, env } = await sandboxed();
    mkdirSync(join(userHome, "profile"));
    for (const name of readdirSync("/usr/bin"))
      symlinkSync(`/usr/bin/${name}`, join(userHome, "profile", name));
    env.PATH = `${userHome}/profile:${env.PATH}`;
    const { text } = await bash("command -v grep; grep -c ' /usr/bin/' /proc/self/mountinfo");
    expect(text).toMatch(/profile\/grep\n0\b/);
  });

  test.each([".", "api"])("a denied file cannot be read, from %s", async (folder) => {
    const deny = ["read_file:.env*", "read_file:api/keys", "read_file:api/conf/db.yml"];
    const files = {
      ".git/HEAD": "",
      ".polycode/settings.json": JSON.stringify({ permissions: { deny } }),
      ...Object.fromEntries(
        [".env", "api/.env.local", "api/keys/a", "api/conf/db.yml"].map((path) => [path, "DB decoy"]),
      ),
      "api/code.js": "DB plain",
    };
    const { bash, script, cwd } = await sandboxed({ files, folder });
    writeFiles(cwd, { "api/later/.env": "DB decoy" });
    await script(`cd ${cwd}/api; mv conf moved; ln .env.local linked`);
    const { text } = await bash(`grep -R DB ${cwd}`);
    expect(text).toContain("DB plain");
    expect(text).not.toContain("decoy");
  });
});

describe("writing", () => {
  test("reaches the project, and temp folders that last for the session", async () => {
    const { script, bash, read, safety, env } = await sandboxed();
    env.TMPDIR = tempDir();
    await script('set -e; echo a > a; echo b > ~/.cache/b; echo c > /tmp/c; rm "$(mktemp)"');
    expect([read("a"), (await bash("cat ~/.cache/b /tmp/c")).text]).toEqual(["a\n", "b\nc"]);
    await safety.close();
    expect(readdirSync(env.TMPDIR)).toEqual([]);
  });

  test("fails elsewhere, through a link too, and both the model and the user are told why", async () => {
    const { script, readHome, userHome, notices } = await sandboxed();
    const { text } = await script("echo x >> ~/.bashrc; ln -s ~ out; echo x > out/new");
    expect([readHome(".bashrc"), existsSync(join(userHome, "new"))]).toEqual(["mine", false]);
    expect([text, ...notices]).toEqual(Array(2).fill(expect.stringContaining("sandbox.writable")));
  });

  test("is confined for a new tool too", async () => {
    registerScriptTool();
    const { call, readHome } = await sandboxed();
    const { isError } = await call("run_script", { lines: ["echo x >> ~/.bashrc"] });
    expect([isError, readHome(".bashrc")]).toEqual([true, "mine"]);
  });

  test("leaves nothing in a cache that would later run outside", async () => {
    const planted = [
      ".gradle/init.d/a.gradle",
      ".cargo/config.toml",
      ".npm/_npx/a/a.js",
      ".cache/pre-commit/a",
    ];
    const cached = ".cargo/registry/src/a/build.rs";
    const { script, userHome, readHome } = await sandboxed({
      homeFiles: { [cached]: "cached", ".gradle/caches/a": "" },
    });
    const { text } = await script(
      `cd; cat ${cached}; for f in ${planted.join(" ")} ${cached}; do mkdir -p $(dirname $f); echo x > $f; done`,
    );
    expect([text, readHome(cached)]).toEqual(["cached", "cached"]);
    expect(planted.filter((path) => existsSync(join(userHome, path)))).toEqual([]);
  });

  const GUARDED = [
    ".git/hooks/pre-commit",
    ".git/modules/a/config",
    ".polycode/settings.json",
    ".agents/mcp.json",
    ".mcp.json",
    ".husky/pre-push",
  ];
  const files = {
    ...Object.fromEntries(GUARDED.map((path) => [path, "{}"])),
    ".git/modules/a/HEAD": "",
    "api/a": "",
  };

  test.each([".", "api"])("hooks and settings cannot be changed or moved aside, from %s", async (folder) => {
    const { script, read, cwd } = await sandboxed({ files, folder });
    await script(
      `cd ${cwd}; for f in ${GUARDED.join(" ")}; do top=\${f%%/*}; mv $top $top.old; mkdir -p $(dirname $f); echo x | tee $f; done`,
    );
    expect(GUARDED.map(read)).toEqual(GUARDED.map(() => "{}"));
  });

  test("the user's yes unlocks them for that command alone", async () => {
    const { bash, script, read } = await sandboxed({ files, answers: [ONCE, { answer: "no" }] });
    expect(await bash("echo approved > .git/hooks/pre-commit")).toMatchObject({
      approval: "approved",
      isError: false,
    });
    await script("echo later > .git/hooks/pre-commit");
    expect(read(".git/hooks/pre-commit")).toBe("approved\n");
  });

  test("a link in place of a writable folder opens nothing", async () => {
    const { script, readHome } = await sandboxed({
      homeFiles: { "shared/a": "" },
      sandbox: { writable: ["out"] },
    });
    await script("ln -s ~/shared .git; ln -s ~/shared out");
    await script("echo x > ~/shared/a");
    expect(readHome("shared/a")).toBe("");
  });

  test("sandbox.enabled false turns it off", async () => {
    const { script, readHome } = await sandboxed({ sandbox: { enabled: false } });
    await script("echo x > ~/.bashrc");
    expect(readHome(".bashrc")).toBe("x\n");
  });
});

describe("sockets", () => {
  async function listening(path) {
    const server = createServer((socket) => socket.end("answered")).listen(path);
    onTestFinished(() => void server.close());
    await once(server, "listening");
    return `node -e 'net.connect(${JSON.stringify(path)}).pipe(process.stdout)'`;
  }

  test("the user's cannot be reached, wherever they are", async () => {
    const { script, userHome, cwd } = await sandboxed();
    const paths = [
      ...[tempDir(), userHome, cwd].map((folder) => join(folder, "user.sock")),
      `\0${randomUUID()}`,
    ];
    const clients = await Promise.all(paths.map(listening));
    for (const client of clients)
      expect((await script(client)).text, client).toMatch(/connect E(NOENT|PERM|CONNREFUSED|ACCES|ROFS)/);
  });

  test("a setting opens one", async () => {
    const env = { AGENT: join(tempDir(), "agent.sock") };
    const client = await listening(env.AGENT);
    const { script } = await sandboxed({ env, sandbox: { readable: ["$AGENT"] } });
    expect((await script(client)).text).toBe("answered");
  });

  test.each([true, false])("sandbox.network %s", async (network) => {
    const { url } = await httpServer((_request, response) => response.end());
    const { bash } = await sandboxed({ sandbox: { network } });
    expect((await bash(`node -e 'fetch("${url}")'`)).isError).toBe(!network);
  });

  test.each([true, false])(
    "a command reaches and stops the server of an earlier one (network: %s)",
    async (network) => {
      const server = `const s = require("http").createServer((_, r) => r.end("up"));
s.listen(0, "127.0.0.1", () => require("fs").writeFileSync("port", "" + s.address().port));`;
      const { bash } = await sandboxed({ files: { "server.js": server }, sandbox: { network } });
      const get = `node -e "fetch('http://127.0.0.1:$(cat port)').then((r) => r.text()).then(console.log)"`;
      await bash("node server.js > /dev/null 2>&1 & echo $! > pid; until [ -s port ]; do sleep 0.1; done");
      expect((await bash(get)).text).toBe("up");
      expect(
        (await bash('kill "$(cat pid)" && while [ -e "/proc/$(cat pid)" ]; do sleep 0.1; done')).isError,
      ).toBe(false);
      expect((await bash(get)).isError).toBe(true);
    },
  );
});

describe("processes", () => {
  test("without nsenter, each command is confined by itself", async () => {
    const bin = tempDir();
    for (const name of ["bwrap", "cat", "rm"]) symlinkSync(findProgram(name, process.env), join(bin, name));
    const { bash } = await sandboxed({ env: { PATH: bin }, homeFiles: { "notes.txt": "decoy" } });
    expect((await bash("echo $$; cat ~/notes.txt")).text).toMatch(/^2\n.*No such file/);
  });

  test("the user's can be neither signalled nor looked into", async () => {
    const theirs = spawn("sleep", ["600"], { env: { PATH: process.env.PATH, KEY: "decoy" } });
    onTestFinished(() => void theirs.kill());
    const { bash, script } = await sandboxed({ homeFiles: { "notes.txt": "decoy" } });
    expect((await bash(`kill ${theirs.pid}`)).text).toContain("The sandbox shows only the processes");
    expect(isRunning(theirs.pid)).toBe(true);
    expect((await script("cat /proc/*/environ /proc/*/root$HOME/notes.txt")).text).not.toContain("decoy");
  });

  test("a command keeps no power to change mounts, even as root", async () => {
    const { text } = await (await sandboxed()).bash("grep CapEff /proc/self/status");
    const SYS_ADMIN = 1n << 21n;
    expect(BigInt(`0x${text.split(/\s+/)[1]}`) & SYS_ADMIN).toBe(0n);
  });

  test("a timeout ends a command's, and the session's end ends even a daemon", async () => {
    const user = await sandboxed();
    await user.call("bash", { command: "sleep 600 & wait", timeout: 2 });
    await expect.poll(() => processesOf(user)).toEqual([]);
    await user.bash("setsid sleep 600 > /dev/null 2>&1 &");
    expect(processesOf(user)).not.toEqual([]);
    await user.safety.close();
    await expect.poll(() => processesOf(user)).toEqual([]);
  });
});

describe("a command that the sandbox stopped", () => {
  const homeFiles = { "Documents/cv.txt": "career" };

  test("may run outside, once, if the user says so", async () => {
    const { bash, asked, safety } = await sandboxed({ homeFiles, answers: [ONCE, { answer: "no" }] });
    let wasSandboxed = safety.watchSandbox();
    expect([(await bash("cat ~/Documents/cv.txt")).text, wasSandboxed()]).toEqual([
      expect.stringMatching(/^career/),
      false,
    ]);
    wasSandboxed = safety.watchSandbox();
    expect([(await bash("cat ~/Documents/cv.txt")).text, wasSandboxed()]).toEqual([
      expect.stringContaining("sandbox.readable"),
      true,
    ]);
    expect(asked[0]).toMatchObject({
      callId: "call_1",
      reason: expect.stringContaining("outside the sandbox"),
      alwaysRules: [],
    });
  });

  test("is told from one that failed by itself", async () => {
    const { bash, notices } = await sandboxed({ homeFiles, answers: [] });
    for (const line of [
      "cat ~/Documents/none.txt",
      "cat /etc/none",
      "node -e 'require(\"./none\")'",
      "ls /tmp/none",
    ])
      expect((await bash(line)).text, line).not.toContain("The sandbox");
    expect(notices).toEqual([]);
  });
});

describe("started in the home folder", () => {
  const options = {
    folder: "../home",
    homeFiles: { "Documents/cv.txt": "career", "code/a.txt": "a", ".pgpass": "decoy" },
  };

  test("auto asks before it changes settings or destroys anything", async () => {
    const { judge, admit } = await sandboxed(options);
    for (const line of [
      "echo x >> .bashrc",
      "rm -rf Documents",
      "rm -rf code",
      "sed -i s/a/b/ ~/.bashrc",
      "rm -rf *",
    ])
      expect(await judge(line), line).toBe("denied");
    expect((await admit("edit_file", { path: ".bashrc", old_text: "mine", new_text: "x" })).approval).toBe(
      "denied",
    );
    expect(await judge("mkdir app && echo a > app/a.txt")).toBe("allowed");
  });

  test("a script cannot do so unasked either", async () => {
    const { script, readHome, userHome } = await sandboxed(options);
    const { text } = await script(
      "echo x >> .bashrc; echo x > .zshrc; rm -rf Documents; cat .pgpass; echo b > code/a.txt",
    );
    expect([".bashrc", "Documents/cv.txt", "code/a.txt"].map(readHome)).toEqual(["mine", "career", "b\n"]);
    expect([text.includes("decoy"), existsSync(join(userHome, ".zshrc"))]).toEqual([false, false]);
  });
});
