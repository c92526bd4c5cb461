import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test, vi } from "vitest";
import { version } from "../../../package.json";
import { fakeGroq } from "../../support/fake-groq.ts";
import { writeFiles } from "../../support/machine.ts";
import { checkout, copyOfSource, ROOT, SLOW, user } from "./user.ts";

const MAX_INSTALL_BYTES = 45_000_000;

function newUser() {
  const someone = user();
  someone.shareDownloads();
  return someone;
}

/** A turn through the command's own proxy, which needs both native parts: libSQL there, and ripgrep here. */
async function expectWorking(someone, command) {
  expect(await someone.must([...command, "--version"])).toBe(`${version}\n`);

  const groq = await fakeGroq([{ calls: [["grep", { pattern: "needle" }]] }, "It is in hay.txt."]);
  const { output } = someone.start([...command, "serve", "--port", "0"], { env: groq.env });
  await vi.waitUntil(() => !output.running || output.stderr.includes("Listening on"), SLOW);
  expect(output.stderr).toContain("Listening on");
  const env = { POLYCODE_PROXY_URL: /Listening on (\S+)/.exec(output.stderr)[1] };

  writeFiles(someone.cwd, { "hay.txt": "a needle\n" });
  const answer = await someone.must([...command, "-p", "--force-build", "find the needle"], { env });
  expect(answer).toBe("It is in hay.txt.\n");
  expect(groq.chats[1].body.messages.at(-1).content).toContain("a needle");
}

async function gitAddress(someone) {
  const cwd = copyOfSource();
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "--message=Sample"]])
    await someone.must(["git", ...args], { cwd });
  // npm does not decode a space in a git address.
  const bare = join(someone.userHome, "polycode.git");
  await someone.must(["git", "clone", "--bare", cwd, bare]);
  return `git+${pathToFileURL(bare)}`;
}

function bytesUnder(folder) {
  return readdirSync(folder, { recursive: true })
    .map((path) => lstatSync(join(folder, path)))
    .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);
}

const USES_THE_API = `
  async function main() {
    const provider: ProviderName = ProviderName.polycode;
    for await (const event of run("hello", { persist: false })) {
      if (event.type === "result") console.log(event.result, createSession(provider).provider);
    }
    // @ts-expect-error: the types are real, not any
    run("hello", { permissionMode: "everything" });
  }
  main();`;

async function expectTypedApi(someone, tarball) {
  const compilerOptions = { module: "nodenext", target: "es2022", strict: true, types: [] };
  const source = `import { createSession, ProviderName, run } from "polycode";${USES_THE_API}`;
  writeFiles(someone.cwd, {
    "package.json": "{}",
    "tsconfig.json": JSON.stringify({ compilerOptions }),
    "esm.mts": source,
    "commonjs.cts": source,
  });
  await someone.must(["npm", "install", tarball]);
  await someone.must([process.execPath, join(ROOT, "node_modules/typescript/bin/tsc")]);
  const { env } = await fakeGroq(["Hi.", "Hi."]);
  for (const file of ["esm.mjs", "commonjs.cjs"])
    expect(await someone.must([process.execPath, file], { env })).toBe("Hi. polycode\n");
}

test("the tarball gives a small, working command and a typed API, and uninstalls", SLOW, async () => {
  const someone = newUser();
  const pack = ["npm", "pack", "--json", "--pack-destination", someone.userHome];
  const [{ filename, files }] = Object.values(JSON.parse(await someone.must(pack, { cwd: checkout() })));
  expect(files.filter(({ path }) => /\.v8|^tests\//.test(path))).toEqual([]);
  const tarball = join(someone.userHome, filename);

  await someone.must(["npm", "install", "--global", "--ignore-scripts", tarball]);
  await expectWorking(someone, ["polycode"]);
  expect(bytesUnder(someone.packageFolder)).toBeLessThan(MAX_INSTALL_BYTES);

  const notices = readFileSync(join(someone.packageFolder, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
  expect(notices).toContain(readFileSync(join(ROOT, "node_modules/commander/LICENSE"), "utf8").trim());
  expect(notices).toMatch(/^preact /m);
  expect(notices).not.toMatch(/^vitest /m);

  await expectTypedApi(someone, tarball);
  await someone.must(["npm", "uninstall", "--global", "polycode"]);
  expect(readdirSync(join(someone.packageFolder, ".."))).toEqual([]);
});

test("a global install of a git address gives a working command", SLOW, async () => {
  const someone = newUser();
  await someone.must(["npm", "install", "--global", await gitAddress(someone)]);
  await expectWorking(someone, ["polycode"]);
  expect(bytesUnder(someone.packageFolder)).toBeLessThan(MAX_INSTALL_BYTES);
});

test("npx runs a git address", SLOW, async () => {
  const someone = newUser();
  await expectWorking(someone, ["npx", "--yes", await gitAddress(someone)]);
});
