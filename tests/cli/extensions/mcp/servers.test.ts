import { once } from "node:events";
import { createServer } from "node:http";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer as createEverything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { offerTokens, testExtensions } from "../../../support/extensions.ts";
import { httpServer } from "../../../support/http-server.ts";
import { fakeServer, mcpJson, referenceServer, silentServer } from "../../../support/mcp.ts";

const start = (servers, options = {}) =>
  testExtensions({ files: mcpJson(servers), flags: { allowMcp: true }, ...options });

describe("the reference servers", () => {
  test("work over stdio, with the variables named for them and none of the user's keys", async () => {
    const { call, toolNames, notices, read } = await start(
      {
        all: { ...referenceServer("everything"), env: { GREETING: "${WORD}!" } },
        fs: referenceServer("filesystem", "."),
      },
      { env: { WORD: "hello", GROQ_API_KEY: "dummy" } },
    );
    const run = (name, input = {}) => call(name, input, { budget: 128_000 });
    expect(toolNames(128_000)).toEqual(expect.arrayContaining(["mcp__3_all__echo", "mcp__2_fs__write_file"]));
    expect(notices).toEqual([]);
    expect((await run("mcp__3_all__get-sum", { a: 2, b: 3 })).text).toContain("5");
    expect((await run("mcp__3_all__get-tiny-image")).text).toContain("[image/png, not shown]");
    const env = JSON.parse((await run("mcp__3_all__get-env")).text);
    expect([env.GREETING, env.GROQ_API_KEY]).toEqual(["hello!", undefined]);
    await run("mcp__2_fs__write_file", { path: "made.txt", content: "by MCP" });
    expect(read("made.txt")).toBe("by MCP");
    expect(await run("mcp__2_fs__read_text_file", { path: "missing.txt" })).toMatchObject({ isError: true });
    await expect(run("mcp__3_all__echo")).rejects.toThrow("Missing or invalid: message");
  });

  test("work over streamable HTTP, with headers, and are told when the session ends", async () => {
    const { server: everything, cleanup } = createEverything();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "session" });
    await everything.connect(transport);
    const seen = new Set();
    const http = createServer((request, response) => {
      seen.add(`${request.method} ${request.headers.authorization}`);
      transport.handleRequest(request, response);
    }).listen(0, "127.0.0.1");
    await once(http, "listening");
    onTestFinished(() => {
      cleanup("session");
      http.close().closeAllConnections();
    });
    const url = `http://127.0.0.1:${http.address().port}/mcp`;
    const { call, close } = await start(
      {
        web: {
          url,
          transport: "streamable-http",
          headers: { Authorization: "Bearer $WEB_TOKEN" },
          timeoutMs: 50_000,
        },
      },
      { env: { WEB_TOKEN: "dummy" } },
    );
    expect((await call("mcp__3_web__echo", { message: "hi" }, { budget: 128_000 })).text).toBe("Echo: hi");
    await close();
    expect([...seen]).toEqual(expect.arrayContaining(["POST Bearer dummy", "DELETE Bearer dummy"]));
  });
});

describe("a server starts", () => {
  const files = mcpJson({ fake: fakeServer() });
  const settings = JSON.stringify({ mcpServers: { fake: fakeServer() } });
  test.each([
    ["never from an untrusted project", { files }, false],
    ["never from an untrusted project's settings", { files: { ".polycode/settings.json": settings } }, false],
    [
      "never because a project says so",
      { homeFiles: files, files: { ".polycode/settings.json": '{"allowHomeMcp":true}' } },
      false,
    ],
    ["never from the shared home file alone", { homeFiles: files }, false],
    ["with --allow-mcp", { homeFiles: files, flags: { allowMcp: true } }, true],
    ["once the project is trusted", { files, askTrust: async () => true }, true],
    ["from the home file once that is allowed", { homeFiles: files, settings: { allowHomeMcp: true } }, true],
    ["from the user's own settings", { homeFiles: { ".polycode/settings.json": settings } }, true],
  ])("%s", async (_name, options, started) => {
    const { toolNames, notices } = await testExtensions(options);
    expect(toolNames().includes("mcp__4_fake__hang")).toBe(started);
    expect(notices.length > 0).toBe(!started);
  });

  test("unless the project disables it", async () => {
    expect((await start({ fake: { disabled: true } }, { homeFiles: files })).toolNames()).toEqual([]);
  });
});

test.each([
  ["stays silent", { ...silentServer(), timeoutMs: 200 }, "did not answer within 0.2 s"],
  ["is not installed", { command: "no-such-mcp-server" }, '"no-such-mcp-server" was not found'],
  [
    "exits",
    { command: process.execPath, args: ["-e", "throw new Error('no token')"] },
    "code 1: Error: no token",
  ],
  ["needs an unset variable", { command: "x", env: { A: "${UNSET}" } }, "$UNSET"],
  ["has no command or address", {}, 'needs a "command"'],
  ["has a bad address", { url: "example" }, "not an http(s) address"],
  ["wants another transport", { type: "ws", url: "example" }, "its transport is ws"],
])("a server that %s is reported, and the others still work", async (_name, bad, reason) => {
  const { toolNames, notices } = await start({ bad, fake: fakeServer() });
  expect(notices).toEqual([expect.stringContaining(reason)]);
  expect(notices[0]).toMatch(/^The MCP server bad failed: .* Going on without it\.$/);
  expect(toolNames()).toContain("mcp__4_fake__hang");
});

test.each([
  [401, "answered 401; run `polycode mcp login web`"],
  [502, "answered 502"],
])("an HTTP server's status %i is explained", async (status, reason) => {
  const { url } = await httpServer((_request, response) => void response.writeHead(status).end());
  expect((await start({ web: { url } })).notices).toEqual([expect.stringContaining(reason)]);
});

test("a broken mcp.json is named and skipped", async () => {
  const { notices } = await testExtensions({
    files: { ".agents/MCP.json": "{\n oops" },
    flags: { allowMcp: true },
  });
  expect(notices).toEqual([expect.stringMatching(/^Skipped .agents\/MCP.json: line 2: not valid JSON/)]);
});

test("a call that gets no answer times out, or stops with the turn, and the server stays usable", async () => {
  const { call } = await start({ fake: fakeServer(1) });
  vi.useFakeTimers();
  const unanswered = call("mcp__4_fake__hang", {});
  vi.advanceTimersByTime(50_000).useRealTimers();
  await expect(unanswered).rejects.toThrow("did not answer within 50 s");
  const turn = new AbortController();
  const waiting = call("mcp__4_fake__hang", {}, { signal: turn.signal });
  turn.abort(new Error("Stopped."));
  await expect(waiting).rejects.toThrow(/^Stopped\.$/);
  expect((await call("mcp__4_fake__tool_0", {})).text).toBe("tool_0 got {}");
});

test("a server that crashes says why, and starts again for the next call", async () => {
  const { call } = await start({ fake: fakeServer(1) });
  await expect(call("mcp__4_fake__crash", {})).rejects.toThrow("exited with code 7: Error: out of cheese");
  expect((await call("mcp__4_fake__tool_0", {})).text).toBe("tool_0 got {}");
});

describe("with 129 tools", () => {
  const servers = { big: fakeServer(121), small: fakeServer() };

  test("the server that does not fit is named, at any budget, and the small one stays direct", async () => {
    const { offer, toolNames, notices } = await start(servers);
    for (const budget of [8000, 1_000_000]) {
      expect(toolNames(budget)).toHaveLength(4 + 2);
      expect(offerTokens(offer(budget))).toBeLessThan(400);
    }
    expect(notices).toEqual([expect.stringContaining("MCP tools of big (125) do not fit")]);
  });

  test("a tool is found by what it does, and runs through the guard under its real name", async () => {
    const { call } = await start(servers);
    const { text } = await call("find_mcp_tools", { query: "will it rain" });
    const [name] = /mcp__\w+/.exec(text);
    expect(name).toMatch(/^mcp__3_big__weather_forecast_/);
    expect(text).toContain('"text":{"type":"string"}');
    const guarded = [];
    function callTool(tool, input) {
      guarded.push([tool.name, tool.prepare(input).effects]);
      return tool.prepare(input).run({ signal: new AbortController().signal });
    }
    const output = await call("call_mcp_tool", { name, arguments: { text: "Oslo" } }, { callTool });
    expect([output.text, guarded]).toEqual([
      'weather.forecast got {"text":"Oslo"}',
      [[name, [{ type: "unknown" }]]],
    ]);
  });

  test("a sub-agent reaches only those that its list allows", async () => {
    const { call, toolNames } = await start(servers);
    expect(toolNames(8000, (name) => name === "mcp__3_big__tool_7")).toEqual(["mcp__3_big__tool_7"]);
    const allows = (name) => name.startsWith("mcp__3_big__tool_");
    await expect(call("call_mcp_tool", { name: "mcp__3_big__crash" }, { allows })).rejects.toThrow("no tool");
  });
});
