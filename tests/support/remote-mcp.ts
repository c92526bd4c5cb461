import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer as createEverything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { onTestFinished } from "vitest";

/** The SDK's example, with refresh tokens that are good for one use. */
class RotatingProvider extends DemoInMemoryAuthProvider {
  accessTokens = new Set();
  refreshTokens = new Set();

  issue() {
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID(), token_type: "bearer" };
    this.accessTokens.add(tokens.access_token);
    this.refreshTokens.add(tokens.refresh_token);
    return tokens;
  }

  override async exchangeAuthorizationCode(client, code) {
    await super.exchangeAuthorizationCode(client, code);
    return this.issue();
  }

  override async exchangeRefreshToken(_client, token) {
    if (!this.refreshTokens.delete(token)) throw new InvalidGrantError("Unknown refresh token");
    return this.issue();
  }

  override async verifyAccessToken(token) {
    if (!this.accessTokens.has(token)) throw new InvalidTokenError("Unknown token");
    return { token, clientId: "any", scopes: [], expiresAt: Date.now() / 1000 + 3600 };
  }
}

async function listening() {
  const app = createMcpExpressApp();
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { app, origin: `http://127.0.0.1:${server.address().port}` };
}

/** The protocol's `everything` server at `/mcp` and `/sse`, behind an authorisation server of its own if asked. */
export async function remoteMcp({ oauth = false } = {}) {
  const { app, origin } = await listening();
  const provider = new RotatingProvider();
  const authHeaders: object[] = [];
  if (oauth) {
    const issuer = await listening();
    issuer.app.use((request, _response, next) => next(void authHeaders.push(request.headers)));
    issuer.app.use(mcpAuthRouter({ provider, issuerUrl: new URL(issuer.origin) }));
    app.get("/about", (_request, response) =>
      response.json({ resource: origin, authorization_servers: [issuer.origin] }),
    );
    app.use(requireBearerAuth({ verifier: provider, resourceMetadataUrl: `${origin}/about` }));
  }

  const sessions = new Map();
  async function serve(transport) {
    const { server, cleanup } = createEverything();
    onTestFinished(() => cleanup(transport.sessionId));
    await server.connect(transport);
    return transport;
  }
  app.all("/mcp", async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.status(404).end();
    const transport =
      sessions.get(id) ??
      (await serve(
        new StreamableHTTPServerTransport({
          sessionIdGenerator: randomUUID,
          onsessioninitialized: (made) => void sessions.set(made, transport),
        }),
      ));
    await transport.handleRequest(request, response, request.body);
  });
  app.get("/sse", async (_request, response) => {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    await serve(transport);
  });
  app.post("/messages", (request, response) =>
    sessions.get(request.query.sessionId).handlePostMessage(request, response, request.body),
  );
  return { origin, provider, sessions, authHeaders };
}
