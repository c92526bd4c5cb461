import ipaddr from "ipaddr.js";
import { en } from "zod/locales";
import * as z from "zod/mini";
import { UsageError } from "../shared/errors.ts";
import { tryParseJson } from "../shared/json.ts";
import { DEFAULT_MODELS, GROQ_VISION_MODEL, OPENAI_IMAGE_MODEL } from "../shared/models/catalogue.ts";
import type { AddressRange } from "./identity/address.ts";
import type { Caps } from "./limiter/ledger.ts";
import { DAY, SECOND } from "./time.ts";

/** Workers mix bindings in with their variables, and may give a number or a list as it is. */
export type Variables = Readonly<Record<string, unknown>>;

const HTTP = ["https:", "http:"];
/** Redis's Lua writes larger whole numbers with an exponent. */
const LARGEST_COUNT = 1e13;
const SHORTEST_SECRET = 32;
const SHORTEST_ADMIN_TOKEN = 8;
const GROQ_URL = "https://api.groq.com";
/** Never called. It makes the binding and Cloudflare's REST API count as one provider. */
const WORKERS_AI_URL = "https://api.cloudflare.com";
const USUAL_MODELS = { groq: [...DEFAULT_MODELS.groq], "workers-ai": ["@cf/openai/gpt-oss-120b"] };

/** Messages name the variable but never quote it, since its value may be a secret. */
function reader(variables: Variables) {
  const text = (name: string) => String(variables[name] ?? "").trim() || undefined;
  const list = (name: string) =>
    text(name)
      ?.split(/[\s,]+/)
      .filter(Boolean);

  function count(name: string, largest = LARGEST_COUNT) {
    const value = text(name);
    if (value === undefined) return undefined;
    if (/^\d+(_\d{3})*$/.test(value)) {
      const number = Number(value.replaceAll("_", ""));
      if (number >= 1 && number <= largest) return number;
    }
    throw new UsageError(`${name} must be a whole number from 1 to ${largest}.`);
  }

  function url(name: string, protocols = HTTP) {
    const value = text(name);
    if (value === undefined) return undefined;
    if (URL.canParse(value) && protocols.includes(new URL(value).protocol)) return value;
    throw new UsageError(`${name} must be an address that starts with ${protocols.join("// or ")}//.`);
  }

  function key(name: string, shortest = 1) {
    const value = text(name);
    if (value === undefined) return undefined;
    if (!/^[!-~]+$/.test(value)) throw new UsageError(`${name} must be ASCII with no spaces or line breaks.`);
    if (value.length >= shortest) return value;
    throw new UsageError(`${name} must have ${shortest} characters or more. Make one: openssl rand -hex 32`);
  }

  function ranges(name: string): AddressRange[] {
    return (list(name) ?? []).map((entry) => {
      if (ipaddr.isValidCIDR(entry)) return ipaddr.parseCIDR(entry);
      if (!ipaddr.IPv4.isValidFourPartDecimal(entry) && !ipaddr.IPv6.isValid(entry)) {
        throw new UsageError(`${name} must list addresses or ranges, such as 127.0.0.1,10.0.0.0/8.`);
      }
      const address = ipaddr.process(entry);
      return [address, address.kind() === "ipv4" ? 32 : 128];
    });
  }

  function isOn(name: string) {
    const value = text(name)?.toLowerCase();
    if (value === undefined || value === "on" || value === "off") return value !== "off";
    throw new UsageError(`${name} must be on or off.`);
  }

  function json<T>(name: string, schema: z.ZodMiniType<T>): T | undefined {
    if (text(name) === undefined) return undefined;
    const value = typeof variables[name] === "string" ? tryParseJson(text(name) ?? "") : variables[name];
    if (value === undefined) throw new UsageError(`${name} must be JSON, such as [{"provider": "groq"}].`);
    const { data, error } = schema.safeParse(value, { error: en().localeError });
    const issue = error?.issues[0];
    if (issue) throw new UsageError(`${[name, ...issue.path].join(".")}: ${issue.message}.`);
    return data;
  }

  return { text, list, count, url, key, ranges, isOn, json };
}
type Reader = ReturnType<typeof reader>;

/** People give an API as its origin, its base or the endpoint itself. */
function endpoint(address: string, defaultBase: string, path: string): string {
  const url = new URL(address);
  const base = url.pathname.replace(/\/+$/, "") || defaultBase;
  url.pathname = base.endsWith(path) ? base : base + path;
  return url.href;
}

export interface UpstreamSettings {
  name: string;
  kind: "groq" | "workers-ai" | "compatible";
  /** Groq's origin, or another server's endpoint. Workers AI is reached by its binding. */
  url: string;
  key: string | undefined;
  keyVariable: string | undefined;
  models: string[];
  visionModel: string | undefined;
  requestBudget: number | undefined;
  tokensPerDay: number | undefined;
  stallMs: number;
}

const word = z.string().check(z.regex(/^[!-~]{1,200}$/, "must be ASCII with no spaces"));
const amount = z.optional(z.int().check(z.gte(1), z.lte(LARGEST_COUNT)));
const upstreamEntry = z.strictObject({
  provider: z.optional(z.enum(["groq", "workers-ai"])),
  url: z.optional(z.url({ protocol: /^https?$/ })),
  name: z.optional(word),
  key_env: z.optional(
    z.string().check(z.regex(/^[A-Z_][A-Z\d_]*$/, "must name the variable that holds the key")),
  ),
  models: z.optional(z.array(word).check(z.minLength(1))),
  vision_model: z.optional(word),
  request_budget: amount,
  tokens_per_day: amount,
});
type UpstreamEntry = z.infer<typeof upstreamEntry>;

function upstreamOf(entry: UpstreamEntry, read: Reader): UpstreamSettings {
  const host = entry.url && new URL(entry.url).host;
  const kind = entry.provider ?? (host === new URL(GROQ_URL).host ? "groq" : "compatible");
  const name = entry.name ?? (kind === "compatible" ? host : kind);
  const models = entry.models ?? (kind === "compatible" ? undefined : USUAL_MODELS[kind]);
  if (!name || !models || (kind === "compatible" && !host)) {
    throw new UsageError('Each entry of POLYCODE_UPSTREAMS needs a "provider", or a "url" and "models".');
  }
  const keyVariable = entry.key_env ?? (kind === "groq" ? "GROQ_API_KEY" : undefined);
  const key = keyVariable && read.key(keyVariable);
  if (keyVariable && !key) throw new UsageError(`Set ${keyVariable} to the key for ${name}.`);
  const url =
    kind === "groq"
      ? (entry.url ?? read.url("GROQ_BASE_URL") ?? GROQ_URL).replace(
          /(\/openai\/v1(\/chat\/completions)?)?\/*$/,
          "",
        )
      : endpoint(entry.url ?? WORKERS_AI_URL, "/v1", "/chat/completions");
  const vision = entry.vision_model ?? (kind === "groq" ? GROQ_VISION_MODEL : "none");
  // A server without TLS is the operator's own, where a processor may read a prompt for minutes.
  const isOwn = kind === "compatible" && url.startsWith("http:");
  return {
    name,
    kind,
    url,
    key,
    keyVariable,
    models: [...new Set(models)],
    visionModel: vision === "none" ? undefined : vision,
    requestBudget: entry.request_budget ?? read.count("POLYCODE_REQUEST_BUDGET"),
    tokensPerDay: entry.tokens_per_day,
    stallMs: (read.count("POLYCODE_UPSTREAM_TIMEOUT", 1800) ?? (isOwn ? 900 : 120)) * SECOND,
  };
}

/** The one upstream that the plain variables describe. */
function soleEntry(read: Reader): UpstreamEntry {
  const url = read.url("POLYCODE_UPSTREAM_URL");
  if (!url && !read.key("GROQ_API_KEY")) {
    throw new UsageError("Set GROQ_API_KEY, or POLYCODE_UPSTREAM_URL for another Chat Completions server.");
  }
  const models = read.list("POLYCODE_MODELS") ?? USUAL_MODELS.groq;
  if (!upstreamEntry.safeParse({ models }).success) {
    throw new UsageError("POLYCODE_MODELS must list model ids, separated by commas.");
  }
  const vision_model = read.key("POLYCODE_VISION_MODEL");
  if (!url) return { provider: "groq", models, vision_model };
  const key_env = read.key("POLYCODE_UPSTREAM_KEY") && "POLYCODE_UPSTREAM_KEY";
  return { url, key_env, models, vision_model: vision_model ?? models[0] };
}

function readUpstreams(read: Reader): UpstreamSettings[] {
  const list = read.json("POLYCODE_UPSTREAMS", z.array(upstreamEntry).check(z.minLength(1), z.maxLength(16)));
  const upstreams = (list ?? [soleEntry(read)]).map((entry) => upstreamOf(entry, read));
  const vendors = upstreams.map(({ kind, url }) => (kind === "groq" ? kind : new URL(url).host));
  if (new Set(vendors).size < upstreams.length) {
    throw new UsageError(
      "POLYCODE_UPSTREAMS lists one provider twice. Providers' terms forbid pools of keys.",
    );
  }
  if (new Set(upstreams.map(({ name }) => name)).size < upstreams.length) {
    throw new UsageError("POLYCODE_UPSTREAMS gives two upstreams the same name.");
  }
  return upstreams;
}

function readImages(read: Reader) {
  const url = read.url("POLYCODE_IMAGE_URL");
  const key = read.key("POLYCODE_IMAGE_KEY");
  if (key && !url) throw new UsageError("POLYCODE_IMAGE_KEY needs POLYCODE_IMAGE_URL.");
  return {
    url: url && endpoint(url, "/v1", "/images/generations"),
    key,
    model: read.key("POLYCODE_IMAGE_MODEL") ?? (url ? OPENAI_IMAGE_MODEL : undefined),
    stallMs: (read.count("POLYCODE_UPSTREAM_TIMEOUT", 1800) ?? 120) * SECOND,
    /** What one picture counts for in the day's budgets. */
    tokens: read.count("POLYCODE_IMAGE_TOKENS") ?? 20_000,
  };
}

function readBackends(read: Reader) {
  const redisUrl = read.url("REDIS_URL", ["redis:", "rediss:"]);
  const url = read.url("UPSTASH_REDIS_REST_URL");
  const token = read.key("UPSTASH_REDIS_REST_TOKEN");
  if (!url !== !token) throw new UsageError("Set both UPSTASH_REDIS_REST_URL and UPSTASH_REDIS_REST_TOKEN.");
  if (url && redisUrl) throw new UsageError("Set REDIS_URL or UPSTASH_REDIS_REST_URL, not both.");
  return {
    redisUrl,
    upstash: url && token ? { url, token } : undefined,
    databaseUrl: read.url("DATABASE_URL", ["postgres:", "postgresql:"]),
  };
}

function readCaps(read: Reader, upstreams: UpstreamSettings[]): Caps {
  const turnsPerInstall = read.count("POLYCODE_TURNS_PER_HOUR") ?? 60;
  const tokensPerInstall = read.count("POLYCODE_TOKENS_PER_INSTALL") ?? 2_000_000;
  const budgeted = upstreams.reduce((sum, { tokensPerDay = Infinity }) => sum + tokensPerDay, 0);
  const tokensPerDay = Math.min(
    budgeted,
    read.count("POLYCODE_TOKENS_PER_DAY") ?? (budgeted < Infinity ? LARGEST_COUNT : 20_000_000),
  );
  return {
    turnsPerInstall,
    turnsPerAddress: read.count("POLYCODE_TURNS_PER_ADDRESS") ?? 10 * turnsPerInstall,
    streamsPerInstall: read.count("POLYCODE_STREAMS_PER_INSTALL") ?? 64,
    tokensPerInstall,
    tokensPerAddress:
      read.count("POLYCODE_TOKENS_PER_ADDRESS") ?? Math.max(tokensPerInstall, Math.ceil(tokensPerDay / 4)),
    tokensPerDay,
  };
}

/** Throws a `UsageError` that names the first variable that is wrong. */
export function readSettings(variables: Variables) {
  const read = reader(variables);
  const upstreams = readUpstreams(read);
  const limits = readCaps(read, upstreams);
  return {
    upstreams,
    maxReplyTokens: read.count("POLYCODE_MAX_REPLY_TOKENS") ?? 8192,
    images: readImages(read),
    backends: readBackends(read),
    limits,
    paced: read.isOn("POLYCODE_PACING"),
    burstPerAddress: read.count("POLYCODE_BURST_PER_ADDRESS") ?? Math.max(600, limits.turnsPerAddress),
    installsPerAddress: read.count("POLYCODE_INSTALLS_PER_ADDRESS") ?? 20,
    maxBodyBytes: read.count("POLYCODE_MAX_BODY_BYTES", 100_000_000) ?? 8_000_000,
    maxMessages: read.count("POLYCODE_MAX_MESSAGES") ?? 1000,
    clientTimeoutMs: (read.count("POLYCODE_CLIENT_TIMEOUT", 600) ?? 30) * SECOND,
    drainMs: (read.count("POLYCODE_DRAIN_TIMEOUT", 600) ?? 60) * SECOND,
    retentionMs: (read.count("POLYCODE_RETENTION_DAYS", 3650) ?? 90) * DAY,
    trustedProxies: read.ranges("POLYCODE_TRUSTED_PROXIES"),
    hosts: read.list("POLYCODE_HOSTS")?.map((host) => host.toLowerCase()) ?? [],
    installCommand: read.text("POLYCODE_INSTALL_COMMAND"),
    inviteCode: read.text("POLYCODE_INVITE_CODE"),
    adminToken: read.key("POLYCODE_ADMIN_TOKEN", SHORTEST_ADMIN_TOKEN),
    secret: read.key("POLYCODE_JWT_SECRET", SHORTEST_SECRET),
    previousSecret: read.key("POLYCODE_JWT_SECRET_PREVIOUS", SHORTEST_SECRET),
  };
}

export type Settings = ReturnType<typeof readSettings>;
