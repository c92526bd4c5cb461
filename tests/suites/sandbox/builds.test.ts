// Real package managers, with their downloads served from loopback and their settings in the home folder.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { httpServer, sendJson } from "../../support/http-server.ts";
import { writeFiles } from "../../support/machine.ts";
import { sandboxed } from "./sandboxed.ts";

const SLOW = { timeout: 300_000 };

async function succeed({ bash, notices }, ...lines) {
  for (const line of lines) {
    const { isError, text } = await bash(line);
    expect(isError, `${line}\n${text}`).toBe(false);
  }
  expect(notices).toEqual([]);
}

test("npm installs from the user's registry, runs a package's program, and tests", SLOW, async () => {
  const left = { name: "left", version: "1.0.0", bin: { left: "index.js" } };
  const registry = await httpServer(({ path }, response) => {
    if (path.endsWith(".tgz")) return response.end(readFileSync(join(user.cwd, "left-1.0.0.tgz")));
    const versions = { "1.0.0": { ...left, dist: { tarball: `${registry.url}/left.tgz` } } };
    sendJson(response, 200, { name: "left", "dist-tags": { latest: "1.0.0" }, versions });
  });
  const user = await sandboxed({
    homeFiles: {
      ".npmrc": `registry=${registry.url}\naudit=false\nupdate-notifier=false\n//other.test/:_authToken=decoy\n`,
    },
    files: {
      "package.json": '{"scripts": {"test": "left && node --test"}}',
      "left/package.json": JSON.stringify(left),
      "left/index.js": "#!/usr/bin/env node\nexports.ok = true;",
      "a.test.js": 'require("assert")(require("left").ok);',
    },
  });
  user.outside("npm pack --silent ./left");
  await succeed(
    user,
    "npx --yes left",
    "npm install left",
    "npm test",
    "rm -r node_modules && npm ci --offline",
  );
});

test("pip installs from the user's index into a virtual environment, and tests", SLOW, async () => {
  const wheel = "left-1.0-py3-none-any.whl";
  const index = await httpServer(({ path }, response) => {
    if (path.endsWith(".whl")) return response.end(readFileSync(join(user.cwd, wheel)));
    response.writeHead(200, { "content-type": "text/html" }).end(`<a href="/${wheel}">${wheel}</a>`);
  });
  const user = await sandboxed({
    homeFiles: {
      ".config/pip/pip.conf": `[global]\nindex-url = ${index.url}\ndisable-pip-version-check = true\n`,
    },
    files: {
      "wheel/left.py": "ok = True\n",
      "wheel/left-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: left\nVersion: 1.0\n",
      "wheel/left-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "wheel/left-1.0.dist-info/RECORD": "",
      "test_left.py":
        "import left, unittest\nclass T(unittest.TestCase):\n  def test(self): assert left.ok\n",
    },
  });
  user.outside(`cd wheel; python3 -m zipfile -c ../${wheel} *`);
  await succeed(user, "python3 -m venv .venv", ".venv/bin/pip install left", ".venv/bin/python -m unittest");
});

test("cargo builds and tests with what the user had downloaded, and no network", SLOW, async () => {
  const env = { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") };
  const user = await sandboxed({ env, sandbox: { network: false } });
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
  writeFiles(user.userHome, {
    "left/Cargo.toml": manifest("left"),
    "left/src/lib.rs": "pub const OK: bool = true;",
  });
  writeFiles(user.cwd, {
    "Cargo.toml": `${manifest("app")}[dependencies]\nleft = { git = "file://${user.userHome}/left" }\n`,
    "src/main.rs": "fn main() {}\n#[test] fn works() { assert!(left::OK) }",
  });
  user.outside("(cd ~/left; git init -q; git add .; git commit -qm 1); cargo fetch");
  await succeed(user, "cargo build --offline", "cargo test --offline", "cargo new --lib inner");
});
