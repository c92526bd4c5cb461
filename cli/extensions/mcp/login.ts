import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import {
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
} from "@modelcontextprotocol/sdk/client/auth.js";
import { messageOf } from "../../../shared/errors.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { clientMetadata, type Login, saveLogin } from "./saved-logins.ts";
import type { Remote } from "./transport.ts";

const REQUEST_TIMEOUT_MS = 30_000;
const PATIENCE_MINUTES = 5;

/** Sends the user to `page`. Where their browser cannot reach this machine, `arrived` takes the address it ends on. */
export type Visit = (page: URL, arrived: (address: string) => boolean) => void;

/** The SDK's authorisation code flow, with a redirect to a loopback port. Nothing is saved unless it succeeds. */
export async function logIn({ url, fetch, protocol, oauth = {} }: Remote, configHome: string, visit: Visit) {
  const fetchFn: typeof fetch = (input, init) =>
    fetch(input, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  // The refusal of a request without a token says where to log in, and for which scope.
  const ping = { method: "POST", body: '{"jsonrpc":"2.0","id":0,"method":"ping"}' };
  const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
  const refusal = await fetchFn(url, { ...(protocol !== "sse" && ping), headers, redirect: "manual" });
  await refusal.body?.cancel();
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal);
  const options = { serverUrl: url, resourceMetadataUrl, scope, fetchFn };

  const callback = await awaitRedirect(oauth.callbackPort);
  const login: Login = {
    redirectUrl: callback.url,
    client: oauth.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined,
  };
  let verifier = "";
  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadata: clientMetadata(callback.url),
    state: () => callback.state,
    clientInformation: () => login.client,
    saveClientInformation: (client) => void Object.assign(login, { client }),
    tokens: () => undefined,
    saveTokens: (tokens) => void Object.assign(login, { tokens }),
    codeVerifier: () => verifier,
    saveCodeVerifier(made) {
      verifier = made;
    },
    redirectToAuthorization(page) {
      if (!/^https?:$/.test(page.protocol)) throw new Error("its login page is not an http(s) address");
      visit(page, callback.arrived);
    },
  };
  try {
    await auth(provider, options).catch((error) => {
      if (refusal.status !== 401) throw new Error("it does not ask for a login");
      const advice = login.client
        ? ""
        : '. If it registers no clients, give its entry "oauth": {"clientId": "…"}';
      throw new Error(oneLine(messageOf(error), 300) + advice);
    });
    await auth(provider, { ...options, authorizationCode: await callback.code() });
    saveLogin(configHome, url, login);
  } finally {
    callback.close();
  }
}

async function awaitRedirect(port = 0) {
  const state = randomUUID();
  let settle: (answer?: URLSearchParams) => void = () => {};
  const answered = new Promise<URLSearchParams | undefined>((resolve) => {
    settle = resolve;
  });
  function arrived(address: string): boolean {
    const answer = new URLSearchParams(address.trim().split("?")[1]);
    if (answer.get("state") === state) settle(answer);
    return answer.get("state") === state;
  }
  const server = createServer((request, response) => {
    const isOurs = arrived(request.url ?? "");
    response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain", connection: "close" });
    response.end(isOurs ? "You can close this tab and go back to the terminal." : "");
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const timer = setTimeout(settle, PATIENCE_MINUTES * 60_000);
  return {
    // A client that was registered by hand, with a fixed port, has `localhost` in its address.
    url: `http://${port ? "localhost" : "127.0.0.1"}:${(server.address() as AddressInfo).port}/callback`,
    state,
    arrived,
    async code(): Promise<string> {
      const answer = await answered;
      if (!answer) throw new Error(`nobody logged in within ${PATIENCE_MINUTES} minutes`);
      const code = answer.get("code");
      if (code) return code;
      throw new Error(
        oneLine(answer.get("error_description") ?? answer.get("error") ?? "it gave no code", 300),
      );
    },
    close() {
      clearTimeout(timer);
      server.close().closeAllConnections();
    },
  };
}
