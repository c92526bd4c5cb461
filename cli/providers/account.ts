// Saving a key or a proxy, and asking after them: for the commands, the first-run menu, the REPL and the doctor.
import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import type { Vendor } from "../../shared/models/catalogue.ts";
import { fetchQuota } from "../../shared/models/hosted.ts";
import type { Quota } from "../../shared/protocol/wire.ts";
import { providerOfKey } from "../../shared/secrets.ts";
import type { Config, Sourced } from "../config/config.ts";
import { saveSetting } from "../config/json-file.ts";
import { saveSecret, secretsPath } from "../config/secrets-file.ts";
import { type Server, serverFor } from "./endpoints.ts";
import { readPresets } from "./presets.ts";
import { proxyClient } from "./proxy.ts";
import { listModels } from "./remote-model.ts";
import { KEY_VARIABLES, type Selection, select } from "./selection.ts";

const PATIENCE_MS = 15_000;
export const MAX_KEY_LENGTH = 1_000;

/** Saves a pasted key, or a pasted `NAME=key` line, in `secrets.env`. Nothing is sent anywhere. */
export function saveKey(home: string, pasted: string): { provider: Vendor; file: string } {
  const key = pasted
    .trim()
    .replace(/^(export\s+)?[A-Z_]+\s*=\s*/, "")
    .replace(/^(["'])(.*)\1$/, "$2");
  if (!key) throw new UsageError("No key was given.");
  const provider = key.startsWith("sk-or-") || key.length > MAX_KEY_LENGTH ? undefined : providerOfKey(key);
  if (!provider)
    throw new UsageError(
      "That is not a key of Groq (gsk_), Anthropic (sk-ant-) or OpenAI (sk-). For another service, use --base-url with --api-key, or a preset.",
    );
  saveSecret(home, KEY_VARIABLES[provider], key);
  return { provider, file: secretsPath(home) };
}

/** Registers with the proxy, and saves its address only if that works. */
export async function saveProxy(
  config: Config,
  url: string,
  invite?: string,
): Promise<{ url: string; quota: Quota }> {
  const { endpoint } = proxyClient({ value: url, source: "--proxy" }, config, invite);
  const quota = await fetchQuota({ ...endpoint, stallMs: PATIENCE_MS }, new AbortController().signal);
  saveSetting(config.home, ["proxyUrl"], endpoint.baseUrl);
  return { url: endpoint.baseUrl, quota };
}

export async function currentSelection(
  config: Config,
  notify: Notify = () => {},
): Promise<Selection | undefined> {
  return select(config, await readPresets(config, notify));
}

/** Where prompts go now, and why, or else what stands in the way. */
export async function describeRoute(config: Config): Promise<string> {
  try {
    const selection = await currentSelection(config);
    if (selection) return `Route: ${selection.provider}, from ${selection.source}.`;
    return "No key or proxy is set. Run polycode login, polycode login --proxy URL, or polycode --local.";
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
}

/** Undefined when the route in use is not a proxy, which is then not contacted. */
export async function readQuota(
  config: Config,
  signal = new AbortController().signal,
): Promise<Quota | undefined> {
  const selection = await currentSelection(config);
  return selection?.provider === "hosted" && selection.address
    ? quotaAt(selection.address, config, signal)
    : undefined;
}

export function describeQuota({ limit, remaining, reset_at }: Quota, now = Date.now()): string {
  const left = `${remaining} of ${limit} turns left this hour.`;
  const minutes = Math.max(1, Math.ceil((Date.parse(reset_at ?? "") - now) / 60_000));
  return minutes ? `${left} The next frees up in ${minutes} ${minutes === 1 ? "minute" : "minutes"}.` : left;
}

/** Proves the route's address and key without spending a turn or a token. Resolves to a sentence, or throws a `ModelError`. */
export async function checkRoute(config: Config, signal = new AbortController().signal): Promise<string> {
  const selection = await currentSelection(config);
  if (!selection || selection.provider === "local") return "No server is needed.";
  if (selection.provider === "hosted" && selection.address)
    return describeQuota(await quotaAt(selection.address, config, signal));
  const { wire, endpoint } = serverFor(selection, config);
  const { length } = await listModels({ wire, endpoint: { ...endpoint, stallMs: PATIENCE_MS } }, signal);
  return `${endpoint.name} answers, and lists ${length} ${length === 1 ? "model" : "models"}.`;
}

/** The models that the route's server lists. The local model has no such list. */
export async function offeredModels(config: Config, signal: AbortSignal): Promise<string[]> {
  const selection = await currentSelection(config);
  if (!selection || selection.provider === "local") return [];
  const proxy =
    selection.provider === "hosted" && selection.address && proxyClient(selection.address, config);
  const { wire, endpoint }: Server = proxy
    ? { wire: "groq", endpoint: { ...proxy.endpoint, baseUrl: `${proxy.endpoint.baseUrl}/openai/v1` } }
    : serverFor(selection, config);
  const listed = await listModels({ wire, endpoint: { ...endpoint, stallMs: PATIENCE_MS } }, signal);
  return listed.map(({ id }) => id);
}

function quotaAt(address: Sourced, config: Config, signal: AbortSignal): Promise<Quota> {
  return fetchQuota({ ...proxyClient(address, config).endpoint, stallMs: PATIENCE_MS }, signal);
}
