import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { fakeGroq, GROQ_KEY } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";
import { fakeServer, mcpJson, referenceServer, silentServer } from "../support/mcp.ts";
import { isRunning } from "../support/processes.ts";
import { remoteMcp } from "../support/remote-mcp.ts";

const call = (name, input = {}) => ({ calls: [[name, input]] });
const onDemand = (name, input) => call("call_mcp_tool", { name, arguments: input });
const lastOf = ({ body }) => body.messages.at(-1).content;

test("a reference server's tools pass permissions, hooks and redaction under their real names", async () => {
  const groq = await fakeGroq([
    call("find_mcp_tools", { query: "read a text file" }),
    onDemand("mcp__2_fs__read_text_file", { path: "app.txt" }),
    onDemand("mcp__2_fs__write_file", { path: "made.txt", content: "x" }),
    "Done.",
  ]);
  const settings = {
    permissions: { allow: ["mcp__2_fs__read_*"] },
    hooks: { preToolUse: [{ command: "cat > hook.json", tools: ["mcp__*"], timeoutMs: 50_000 }] },
  };
  const user = machine({
    env: groq.env,
    // Beside these instructions, the server's schemas no longer fit.
    files: {
      "app.txt": `port=80 key=${GROQ_KEY}`,
      "AGENTS.md": "Keep it short.\n".repeat(200),
      ...mcpJson({ fs: referenceServer("filesystem", ".") }),
    },
    homeFiles: { ".polycode/settings.json": JSON.stringify(settings) },
  });
  const { stdout } = await user.run(["-p", "--allow-mcp", "--output-format", "json", "Copy app.txt"]);
  expect(JSON.parse(stdout)).toMatchObject({ result: "Done.", denied: 1 });
  const [, found, read] = groq.chats.map(lastOf);
  expect(found).toContain("mcp__2_fs__read_text_file");
  expect(read).toContain("port=80");
  expect(read).not.toContain(GROQ_KEY);
  expect(JSON.parse(user.read("hook.json")).toolName).toBe("mcp__2_fs__read_text_file");
  expect(() => user.read("made.txt")).toThrow("ENOENT");
});

test("an untrusted project's server never starts", async () => {
  const groq = await fakeGroq(["Done."]);
  const server = { command: process.execPath, args: ["-e", "fs.writeFileSync('started', '')"] };
  const user = machine({ env: groq.env, files: mcpJson({ server }) });
  expect(await user.run(["-p", "--allow-all", "Fix the build"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("not trusted"),
  });
  expect(() => user.read("started")).toThrow("ENOENT");
});

test("neither a silent server nor 129 tools stop a turn", async () => {
  const groq = await fakeGroq([onDemand("mcp__3_big__tool_124", { text: "hi" }), "Done."]);
  const files = mcpJson({ mute: { ...silentServer(), timeoutMs: 300 }, big: fakeServer(125) });
  const { code, stderr } = await machine({ env: groq.env, files }).run([
    "-p",
    "--allow-mcp",
    "--allow-all",
    "Run job 124",
  ]);
  expect(code).toBe(0);
  expect(stderr).toMatch(/server mute failed.*big \(129\) do not fit/s);
  expect(lastOf(groq.chats[1])).toBe('tool_124 got {"text":"hi"}');
});

test.each(["the turn's end", "SIGINT", "SIGTERM", "SIGKILL"])(
  "a server and its children end on %s",
  async (how) => {
    let pids = [];
    const groq = await fakeGroq([
      call("mcp__4_fake__pids"),
      (request) => {
        pids = lastOf(request).split(" ").map(Number).filter(isRunning);
        if (!how.startsWith("SIG")) return "Done.";
        polycode.child.kill(how);
        return new Promise(() => {});
      },
    ]);
    const user = machine({ env: groq.env, files: mcpJson({ fake: fakeServer() }) });
    const polycode = user.start(["-p", "--allow-mcp", "--allow-all", "Run the pids tool"]);
    await polycode.done;
    expect(pids).toHaveLength(2);
    await vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), 30_000);
  },
);

test("mcp add, login, list and remove manage a server without its JSON", async () => {
  const { origin } = await remoteMcp({ oauth: true });
  const user = machine();
  const mcp = (...args) => user.run(["mcp", ...args]);
  const leak = await mcp("add", "--project", "-e", "API_TOKEN=abc", "db", "--", "db", "--port=1");
  expect(leak).toMatchObject({ code: 2, stderr: expect.stringContaining("shared with the repository") });
  await mcp("add", "--project", "db", "--", "db", "--port=1");
  expect(JSON.parse(user.read(".agents/mcp.json"))).toEqual({
    mcpServers: { db: { command: "db", args: ["--port=1"] } },
  });

  await mcp("add", "web", `${origin}/mcp`);
  const login = user.start(["mcp", "login", "web"]);
  await vi.waitFor(() => expect(login.output.stderr).toMatch(/http\S+\n/), 50_000);
  await fetch(/http\S+/.exec(login.output.stderr)[0]);
  expect(await login.done).toMatchObject({ code: 0, stdout: "Logged in to web.\n" });
  expect((await mcp("list")).stdout).toMatch(
    /^web .*mcp__3_web__echo.*\/web:simple-prompt.*\ndb .*may not start/s,
  );

  await mcp("remove", "web");
  const logins = join(user.home, "mcp-logins.json");
  expect([JSON.parse(readFileSync(logins, "utf8")), statSync(logins).mode & 0o777]).toEqual([{}, 0o600]);
});

test("a server that fails with its saved token in its last words does not show it", async () => {
  const fail = "console.error('Error: ' + process.env.T + ' has expired'); process.exit(1)";
  const docs = { command: process.execPath, args: ["-e", fail], env: { T: "$DOCS_TOKEN" } };
  const homeFiles = {
    ".polycode/settings.json": JSON.stringify({ mcpServers: { docs } }),
    ".polycode/secrets.env": "DOCS_TOKEN=winter-lake-4821",
  };
  const { stdout, stderr } = await machine({ homeFiles }).run(["mcp", "list"]);
  expect(stdout + stderr).toContain("Error: [REDACTED:secret] has expired");
});
