// Saving a key or a proxy, and asking after them: for the commands, the first-run menu, the REPL and the doctor.
import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import type { Endpoint } from "../../shared/models/endpoint.ts";
import { fetchQuota } from "../../shared/models/hosted.ts";
import type { Quota } from "../../shared/protocol/wire.ts";
import type { Config } from "../config/config.ts";
import { saveSetting } from "../config/json-file.ts";
import { saveSecret, secretsPath } from "../config/secrets-file.ts";
import { connect } from "./choose-route.ts";
import { connectToProxy } from "./hosted.ts";
import { readPresets } from "./presets.ts";
import type { Selection } from "./provider.ts";
import { providerOfKey } from "./registry.ts";
import { select } from "./selection.ts";
import { PATIENCE_MS } from "./server.ts";

export const MAX_KEY_LENGTH = 1_000;

/** Saves a pasted key, or a pasted `NAME=key` line, in `secrets.env`. Nothing is sent anywhere. */
export function saveKey(home: string, pasted: string): { provider: string; variable: string; file: string } {
  const key = pasted
    .trim()
    .replace(/^(export\s+)?[A-Z_]+\s*=\s*/, "")
    .replace(/^(["'])(.*)\1$/, "$2");
  if (!key) throw new UsageError("No key was given.");
  const provider = key.length > MAX_KEY_LENGTH ? undefined : providerOfKey(key);
  if (!provider?.key)
    throw new UsageError(
      "That is not a key of Groq (gsk_), Anthropic (sk-ant-) or OpenAI (sk-). For another service, use --base-url with --api-key, or a preset.",
    );
  saveSecret(home, provider.key.variable, key);
  return { provider: provider.name, variable: provider.key.variable, file: secretsPath(home) };
}

/** Registers with the proxy, and saves its address only if that works. */
export async function saveProxy(
  config: Config,
  url: string,
  invite?: string,
): Promise<{ url: string; quota: Quota }> {
  const { endpoint } = connectToProxy({ value: url, source: "--proxy" }, config, { invite });
  const quota = await quotaAt(endpoint, new AbortController().signal);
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
    ? quotaAt(connectToProxy(selection.address, config).endpoint, signal)
    : undefined;
}

export function describeQuota({ limit, remaining, reset_at }: Quota, now = Date.now()): string {
  const left = `${remaining} of ${limit} turns left this hour.`;
  const minutes = Math.max(1, Math.ceil((Date.parse(reset_at ?? "") - now) / 60_000));
  return minutes ? `${left} The next frees up in ${minutes} ${minutes === 1 ? "minute" : "minutes"}.` : left;
}

/** Proves the route's address and key without spending a turn or a token. Resolves to a sentence, or throws a `ModelError`. */
export async function checkRoute(config: Config, signal = new AbortController().signal): Promise<string> {
  const quota = await readQuota(config, signal);
  if (quota) return describeQuota(quota);
  const selection = await currentSelection(config);
  const { endpoint, listModels } = (selection && (await connect(selection, config))) ?? {};
  if (!endpoint || !listModels) return "No server is needed.";
  const { length } = await listModels(signal);
  return `${endpoint.name} answers, and lists ${length} ${length === 1 ? "model" : "models"}.`;
}

/** The models that the route's server lists. The local model has no such list. */
export async function offeredModels(config: Config, signal: AbortSignal): Promise<string[]> {
  const selection = await currentSelection(config);
  const listed = selection && (await (await connect(selection, config)).listModels?.(signal));
  return listed?.map(({ id }) => id) ?? [];
}

function quotaAt(proxy: Endpoint, signal: AbortSignal): Promise<Quota> {
  return fetchQuota({ ...proxy, stallMs: PATIENCE_MS }, signal);
}
