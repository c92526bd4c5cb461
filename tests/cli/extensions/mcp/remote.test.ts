import { expect, test, vi } from "vitest";
import { logIn } from "../../../../cli/extensions/mcp/login.ts";
import { readLogin } from "../../../../cli/extensions/mcp/saved-logins.ts";
import { listedServers } from "../../../../cli/extensions/mcp/servers.ts";
import { startServer } from "../../../../cli/extensions/mcp/start.ts";
import { addressOf } from "../../../../cli/extensions/mcp/transport.ts";
import { KnownSecrets } from "../../../../cli/safety/known-secrets.ts";
import { testConfig } from "../../../support/config.ts";
import { testExtensions } from "../../../support/extensions.ts";
import { remoteMcp } from "../../../support/remote-mcp.ts";

const settingsFor = (entry) => ({ mcpServers: { web: { timeoutMs: 50_000, ...entry } } });

async function start(entry) {
  const extensions = await testExtensions({ settings: settingsFor(entry) });
  const run = async (name, input) =>
    (await extensions.call(`mcp__3_web__${name}`, input, { budget: 128_000 })).text;
  return { ...extensions, run, echo: () => run("echo", { message: "hi" }) };
}

test("a session that the server has forgotten is opened again", async () => {
  const { origin, sessions } = await remoteMcp();
  const { echo } = await start({ url: `${origin}/mcp` });
  sessions.clear();
  expect(await Promise.all([echo(), echo()])).toEqual(["Echo: hi", "Echo: hi"]);
  expect(sessions.size).toBe(1);
});

test.each([{ type: "sse" }, {}])(
  "the older SSE transport works with %j, and after its stream ends",
  async (kind) => {
    const { origin, sessions } = await remoteMcp();
    const { echo, notices } = await start({ url: `${origin}/sse`, ...kind });
    expect([await echo(), notices]).toEqual(["Echo: hi", []]);
    await Promise.all([...sessions.values()].map((transport) => transport.close()));
    await vi.waitFor(async () => expect(await echo()).toBe("Echo: hi"), 30_000);
  },
);

test("prompts are commands, resources are mentions, and structured content is not said twice", async () => {
  const { origin } = await remoteMcp();
  const { expand, commands, resources, notices, run } = await start({ url: `${origin}/mcp` });
  expect(commands).toContainEqual(expect.objectContaining({ name: "web:args-prompt" }));
  for (const typed of ['"San Jose" New Mexico', 'state="New Mexico" San Jose'])
    expect((await expand(`/web:args-prompt ${typed}`)).text).toContain("San Jose, New Mexico");
  await expect(expand("/web:args-prompt")).rejects.toThrow("Use /web:args-prompt <city> [state].");

  const [listed] = resources;
  for (const mention of [listed.name, `web:${listed.name.split("/").at(-1)}`])
    expect((await expand(`see @${mention}.`)).attachments).toEqual([
      { name: listed.name, text: expect.stringMatching(/^#/) },
    ]);
  expect((await expand("see @web:nothing")).attachments).toEqual([]);
  expect(notices).toEqual([expect.stringContaining("lists no resource of that name")]);

  expect(JSON.parse(await run("get-structured-content", { location: "Chicago" }))).toHaveProperty("humidity");
});

test.each(["mcp", "sse"])(
  "a login at /%s is saved like a key, refreshed, and asked for again once it is void",
  async (path) => {
    const { origin, provider, authHeaders } = await remoteMcp({ oauth: true });
    const url = `${origin}/${path}`;
    const user = await testConfig({ settings: settingsFor({ url, headers: { "X-Team": "ours" } }) });
    const [server] = await listedServers(user);
    const works = async () => (await startServer(server, user)).close();
    await expect(works()).rejects.toThrow("run `polycode mcp login web`");
    expect(authHeaders).toEqual([]);

    await logIn(addressOf(server, user.config), user.config.configHome, (page, arrived) => {
      expect(arrived("/callback?code=other&state=other")).toBe(false);
      void fetch(page).catch(() => {});
    });
    await works();
    const tokens = () => readLogin(user.config.configHome, new URL(url)).tokens;
    const first = tokens();
    const known = new KnownSecrets(user.config);
    known.learnOwn(user.config);
    expect(known.values).toEqual(expect.arrayContaining([first.access_token, first.refresh_token]));

    provider.accessTokens.clear();
    await works();
    expect(tokens().refresh_token).not.toBe(first.refresh_token);
    expect(JSON.stringify(authHeaders)).not.toContain("ours");

    provider.accessTokens.clear();
    provider.refreshTokens.clear();
    await expect(works()).rejects.toThrow("its login has expired; run `polycode mcp login web`");
  },
);
