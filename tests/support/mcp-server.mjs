// An MCP server over stdio that can misbehave. Its argument is how many numbered tools to add.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const PAGE = 50;
const tool = (name, description) => ({
  name,
  description,
  inputSchema: { type: "object", properties: { text: { type: "string" } } },
});
const numbered = Array.from({ length: Number(process.argv[2] ?? 0) }, (_, n) =>
  tool(`tool_${n}`, `Does job ${n}.`),
);
const tools = [
  tool("hang", "Never answers."),
  tool("crash", "Exits."),
  tool("pids", "Starts a child that ignores SIGTERM, and names both processes."),
  tool("weather.forecast", "Tells whether it will rain."),
  ...numbered,
];

const STUBBORN = "process.on('SIGTERM', () => {}); console.log('ready'); setInterval(() => {}, 1000)";
const reply = (id, result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
const say = (id, text) => reply(id, { content: [{ type: "text", text }] });

function call(id, name, input) {
  if (name === "crash") {
    process.stderr.write("Error: out of cheese\n", () => process.exit(7));
  } else if (name === "pids") {
    const child = spawn(process.execPath, ["-e", STUBBORN]);
    child.stdout.once("data", () => say(id, `${process.pid} ${child.pid}`));
  } else if (name !== "hang") {
    say(id, `${name} got ${JSON.stringify(input)}`);
  }
}

console.log("A banner, which is no message.");
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "fake", version: "1" };
    reply(id, { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
  } else if (method === "tools/list") {
    const end = Number(params.cursor ?? 0) + PAGE;
    reply(id, { tools: tools.slice(end - PAGE, end), nextCursor: end < tools.length ? `${end}` : undefined });
  } else if (method === "tools/call") {
    call(id, params.name, params.arguments);
  } else if (id !== undefined) {
    throw new Error(`Unscripted request: ${method}`);
  }
}
