import { fileURLToPath } from "node:url";

const script = (path) => fileURLToPath(new URL(path, import.meta.url));
/** The timeout lets a server start on a busy machine. */
const node = (...args) => ({ command: process.execPath, args, timeoutMs: 50_000 });

export const fakeServer = (numberedTools = 0) => node(script("mcp-server.mjs"), String(numberedTools));
export const silentServer = () => node("-e", "setInterval(() => {}, 1000)");

/** One of the protocol's own reference servers. */
export const referenceServer = (name, ...args) =>
  node(script(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args);

export const mcpJson = (mcpServers) => ({ ".agents/mcp.json": JSON.stringify({ mcpServers }) });
