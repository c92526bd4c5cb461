// Keys, proxies and providers, through the built command.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fakeGroq, GROQ_KEY, GROQ_ORG, groqErrors } from "../support/fake-groq.ts";
import { FORMATS, whole, wireServer } from "../support/fake-wires.ts";
import { machine } from "../support/machine.ts";
import { startProxy } from "../support/proxy.ts";
import { tunnelTo } from "../support/tls.ts";

const JSON_OUTPUT = ["--output-format", "json"];

test("a piped key is saved privately, skips the proxy, and is gone after logout", async () => {
  const groq = await fakeGroq(["Hello."]);
  const proxy = await wireServer([]);
  const { run, home } = machine({ env: { GROQ_BASE_URL: groq.url, POLYCODE_PROXY_URL: proxy.url } });
  const secrets = join(home, "secrets.env");

  const login = await run(["login"], { input: `\ufeffexport GROQ_API_KEY="${GROQ_KEY}"\r\n` });
  expect(login.stdout).toBe(
    `Saved your groq key in ${secrets}.\nRoute: groq, from GROQ_API_KEY in ${secrets}.\n`,
  );
  if (process.platform !== "win32") expect(statSync(secrets).mode & 0o777).toBe(0o600);
  expect(await run(["-p", "hi"])).toMatchObject({ code: 0, stdout: "Hello.\n" });
  expect((await run(["quota"])).stdout).toContain("no turn limit");

  expect((await run(["logout"])).stdout).toContain("Route: hosted, from POLYCODE_PROXY_URL.");
  expect(readFileSync(secrets, "utf8")).toBe("");
  expect(proxy.requests).toEqual([]);
});

test("login takes a provider's name, and what else that provider needs", async () => {
  const { run } = machine();
  const login = await run(["login", "workers-ai"], { input: "a-token\r\nan-account\r\n" });
  expect(login.stdout).toContain("Route: workers-ai, from CLOUDFLARE_API_TOKEN");
  expect((await run(["logout", "workers-ai"])).stdout).toContain("No key or proxy is set.");
});

test("login refuses what is not a key, without showing it", async () => {
  const { code, stdout, stderr } = await machine().run(["login"], { input: "xyz-something" });
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain("--base-url");
  expect(stderr).not.toContain("something");
});

test("login --proxy needs the invite, and quota then counts the turns", async () => {
  const groq = await fakeGroq(["Hello."]);
  const { url } = await startProxy({ ...groq.env, POLYCODE_INVITE_CODE: "come-on-in" });
  const { run } = machine();
  expect(await run(["login", "--proxy", url])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("invite"),
  });
  expect((await run(["quota"])).code).toBe(2);

  expect((await run(["login", "--proxy", url, "--invite", "come-on-in"])).stdout).toContain(
    "60 of 60 turns left",
  );
  expect(await run(["-p", "hi"])).toMatchObject({ code: 0, stdout: "Hello.\n" });
  expect(JSON.parse((await run(["quota", "--json"])).stdout)).toMatchObject({ limit: 60, remaining: 59 });
  expect((await run(["logout", "--proxy"])).stdout).toContain("No key or proxy is set.");
});

test("a wrong key is named by its source, and does not fall back to the proxy", async () => {
  const groq = await fakeGroq();
  const proxy = await wireServer([]);
  const env = { ...groq.env, GROQ_API_KEY: "wrong", POLYCODE_PROXY_URL: proxy.url };
  const { code, stderr } = await machine({ env }).run(["-p", "hi"]);
  expect(code).not.toBe(0);
  expect(stderr).toContain("Groq refused the key from GROQ_API_KEY");
  expect([groq.requests.length, proxy.requests.length]).toEqual([1, 0]);
});

test("a retired model, then a spent day, move along Groq's list", async () => {
  const groq = await fakeGroq([groqErrors.dayLimit(), "Hello."]);
  const { stdout, stderr } = await machine({ env: groq.env }).run([
    "-p",
    "hi",
    "--model",
    "retired",
    ...JSON_OUTPUT,
  ]);
  const { result, fell_back_to, cost_usd } = JSON.parse(stdout);
  expect([result, fell_back_to]).toEqual(["Hello.", ["openai/gpt-oss-120b", "openai/gpt-oss-20b"]]);
  expect(cost_usd).toBeGreaterThan(0);
  expect(stderr).not.toContain(GROQ_ORG);
});

test("a session begun on Anthropic goes on with Groq, and then with Ollama", async () => {
  const calls = [{ id: "toolu_1", name: "read_file", input: { path: "a.txt" } }];
  const turns = [{ reasoning: "Hm.", calls }, { text: ["Plum."] }];
  const anthropic = await wireServer(turns.map((turn) => whole(FORMATS.anthropic, turn)));
  const groq = await fakeGroq(["Still plum."]);
  const ollama = await wireServer([whole(FORMATS.ollama, { text: ["Plum again."] })]);
  const env = {
    ...groq.env,
    ANTHROPIC_API_KEY: "k",
    ANTHROPIC_BASE_URL: anthropic.url,
    OLLAMA_HOST: ollama.url,
  };
  const { run } = machine({ env, files: { "a.txt": "plum" } });

  const first = await run(["-p", "read a.txt"], {
    env: { POLYCODE_PROVIDER: "anthropic", POLYCODE_MODEL: "claude-opus-5-6" },
  });
  expect(first.stdout).toBe("Plum.\n");
  expect(anthropic.requests[1].body.messages[1].content[0]).toMatchObject({ signature: "signed Hm." });
  expect((await run(["-p", "read a.txt again", "--resume"])).stdout).toBe("Still plum.\n");
  expect(JSON.stringify(groq.chats[0].body)).toContain("toolu_1");
  expect(
    (await run(["-p", "and a.txt now?", "--resume", "--provider", "ollama", "--model", "m"])).stdout,
  ).toBe("Plum again.\n");
});

test("on a network with its own proxy and certificate authority, a turn goes through", async () => {
  const groq = await fakeGroq(["Hello."]);
  const { url, certificate } = await tunnelTo(groq.url);
  const env = { ...groq.env, GROQ_BASE_URL: "https://api.test", HTTPS_PROXY: url };
  const { run, userHome } = machine({ env, homeFiles: { "ca.pem": certificate } });
  const trusting = { env: { NODE_EXTRA_CA_CERTS: join(userHome, "ca.pem") } };
  expect(await run(["-p", "hi"], trusting)).toMatchObject({ code: 0, stdout: "Hello.\n" });
});
