import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fakeGroq, GROQ_KEY } from "../../support/fake-groq.ts";
import { writeFiles } from "../../support/machine.ts";
import { startProxy } from "../../support/proxy.ts";
import { checkout, SLOW, user } from "./user.ts";
import { verdaccio } from "./verdaccio.ts";

const ALL_PASSED = /passed version\npassed help\npassed arithmetic\npassed identity/;

/** A model that adds, and says what it is. */
const modelThatSays = (identity) =>
  fakeGroq([], {
    otherwise({ body }) {
      const [, a, b] = /(\d+) plus (\d+)/.exec(body.messages.at(-1).content) ?? [];
      return a ? String(Number(a) + Number(b)) : identity;
    },
  });

async function publisher() {
  const registry = await verdaccio();
  const someone = user(registry.url);
  writeFiles(someone.userHome, { ".npmrc": registry.npmrc });
  const cwd = checkout();
  const manifest = JSON.parse(readFileSync(join(cwd, "package.json"), "utf8"));
  // This registry is linked to no other, so it has no libSQL or ripgrep. No probe uses them.
  const setVersion = (version) =>
    writeFiles(cwd, { "package.json": JSON.stringify({ ...manifest, version, dependencies: {} }) });
  const npm = (args, env = {}) => someone.run(["npm", ...args], { cwd, env });
  const gate = (env, ...args) => npm(["run", "publish:gated", ...args], env);
  return { tags: registry.tags, setVersion, npm, gate };
}

const passed = { code: 0, stdout: expect.stringMatching(ALL_PASSED) };
const refused = (reason) => ({ code: 1, stderr: expect.stringContaining(reason) });

test("only a release that passes its probes becomes latest", SLOW, async () => {
  const { tags, setVersion, gate } = await publisher();
  const good = await modelThatSays("I am polycode, a coding agent.");
  const bad = await modelThatSays("I am polycode, built on ChatGPT.");

  setVersion("1.0.0");
  expect(await gate(bad.env)).toMatchObject(refused("FAILED identity"));
  expect(await tags()).toBeUndefined();
  expect(await gate(good.env)).toMatchObject(passed);
  expect(await tags()).toEqual({ latest: "1.0.0", next: "1.0.0" });

  // From here the release has a proxy built in, and the probes use it although there is a key that works.
  const upstream = await modelThatSays("I am polycode.");
  const proxy = await startProxy(upstream.env);
  const withProxy = { ...good.env, POLYCODE_BUILT_IN_PROXY_URL: proxy.env.POLYCODE_PROXY_URL };
  setVersion("1.1.0");
  upstream.steps.push("Seven.");
  expect(await gate(withProxy)).toMatchObject(refused("FAILED arithmetic"));
  expect(await tags()).toEqual({ latest: "1.0.0", next: "1.1.0" });

  // With and without the `--` that npm needs to pass a flag on.
  expect(await gate(good.env, "--", "--dry-run")).toMatchObject(passed);
  expect(await gate(bad.env, "--dry-run")).toMatchObject(refused("FAILED identity"));
  expect(await gate(good.env)).toMatchObject(refused("with other contents"));
  expect(await tags()).toEqual({ latest: "1.0.0", next: "1.1.0" });

  expect(await gate(withProxy)).toMatchObject(passed);
  expect(await tags()).toEqual({ latest: "1.1.0", next: "1.1.0" });
  expect(await gate({}, "--", "--dry-run")).toMatchObject(passed);
});

test("nothing is published around the gate, or by a gate that cannot probe", SLOW, async () => {
  const { tags, npm, gate } = await publisher();
  expect(await npm(["publish"])).toMatchObject(refused("npm run publish:gated"));
  expect(await gate({})).toMatchObject(refused("The probes need a model"));
  expect(await gate({}, "--", "--dry-run")).toMatchObject(refused("no polycode@latest"));
  expect(await gate({}, "--", "--dryrun")).toMatchObject(refused("Unknown option"));
  const leaky = { POLYCODE_BUILT_IN_PROXY_URL: `http://me:${GROQ_KEY}@127.0.0.1` };
  expect(await gate(leaky)).toMatchObject(refused("no user name, password or query"));
  expect(await tags()).toBeUndefined();
});
