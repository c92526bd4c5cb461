import type { OAuthClientProvider } from "@modelcontextprotocol/sdk/client/auth.js";
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";
import { type Json, valueAt } from "../../../shared/json.ts";
import { readJsonFile, updateJsonFile } from "../../config/json-file.ts";
import { homeFile } from "../../config/paths.ts";

/** What a login leaves. It is kept under the server's address, so another entry of the same name never gets it. */
export interface Login {
  redirectUrl: string;
  client?: OAuthClientInformationMixed;
  tokens?: OAuthTokens;
}

const fileIn = (home: string) => homeFile(home, "mcp-logins.json");

export function readLogin(home: string, url: URL): Login | undefined {
  return valueAt(readJsonFile(fileIn(home)), url.href) as Login | undefined;
}

/** Undefined forgets it. */
export function saveLogin(home: string, url: URL, login: Login | undefined): void {
  updateJsonFile(fileIn(home), [url.href], () => login as Json | undefined);
}

export function clientMetadata(redirectUrl: string): OAuthClientProvider["clientMetadata"] {
  return {
    client_name: "polycode",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: "none",
  };
}

export class LoginNeeded extends Error {}

/** Lets a session use and refresh a saved login. Whatever would need the user is left to `mcp login`. */
export function savedLogin(home: string, url: URL): OAuthClientProvider | undefined {
  const login = readLogin(home, url);
  if (!login) return undefined;
  const refuse = () => {
    throw new LoginNeeded();
  };
  // Read at each use, since another session may have refreshed the tokens.
  const current = () => readLogin(home, url);
  return {
    redirectUrl: login.redirectUrl,
    clientMetadata: clientMetadata(login.redirectUrl),
    clientInformation: () => current()?.client ?? refuse(),
    tokens: () => current()?.tokens,
    saveTokens: (tokens) => saveLogin(home, url, { ...login, ...current(), tokens }),
    saveCodeVerifier: refuse,
    codeVerifier: refuse,
    redirectToAuthorization: refuse,
  };
}
