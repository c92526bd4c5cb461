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

const fileIn = (configHome: string) => homeFile(configHome, "mcp-logins.json");

export function readLogin(configHome: string, url: URL): Login | undefined {
  return valueAt(readJsonFile(fileIn(configHome)), url.href) as Login | undefined;
}

/** Undefined forgets it. */
export function saveLogin(configHome: string, url: URL, login: Login | undefined): void {
  updateJsonFile(fileIn(configHome), [url.href], () => login as Json | undefined);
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
export function savedLogin(configHome: string, url: URL): OAuthClientProvider | undefined {
  const login = readLogin(configHome, url);
  if (!login) return undefined;
  const refuse = () => {
    throw new LoginNeeded();
  };
  // Read at each use, since another session may have refreshed the tokens.
  const current = () => readLogin(configHome, url);
  return {
    redirectUrl: login.redirectUrl,
    clientMetadata: clientMetadata(login.redirectUrl),
    clientInformation: () => current()?.client ?? refuse(),
    tokens: () => current()?.tokens,
    saveTokens: (tokens) => saveLogin(configHome, url, { ...login, ...current(), tokens }),
    saveCodeVerifier: refuse,
    codeVerifier: refuse,
    redirectToAuthorization: refuse,
  };
}
