import ipaddr from "ipaddr.js";
import { UsageError } from "../shared/errors.ts";
import { DEFAULT_MODELS, GROQ_VISION_MODEL, OPENAI_IMAGE_MODEL } from "../shared/models/catalogue.ts";
import type { AddressRange } from "./identity/address.ts";
import type { Limits } from "./limiter/ledger.ts";
import { DAY, SECOND } from "./time.ts";

/** Workers mix bindings in with their variables, and may give a number as a number. */
export type Variables = Readonly<Record<string, unknown>>;

const HTTP = ["https:", "http:"];
/** Redis's Lua writes larger whole numbers with an exponent. */
const LARGEST_COUNT = 1e13;
const SHORTEST_SECRET = 32;
const SHORTEST_ADMIN_TOKEN = 8;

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

  return { text, list, count, url, key, ranges };
}
type Reader = ReturnType<typeof reader>;

/** People give an API as its origin, its base or the endpoint itself. */
function endpoint(address: string, defaultBase: string, path: string): string {
  const url = new URL(address);
  const base = url.pathname.replace(/\/+$/, "") || defaultBase;
  url.pathname = base.endsWith(path) ? base : base + path;
  return url.href;
}

function readUpstream(read: Reader) {
  const ownUrl = read.url("POLYCODE_UPSTREAM_URL");
  const isGroq = ownUrl === undefined;
  const key = read.key(isGroq ? "GROQ_API_KEY" : "POLYCODE_UPSTREAM_KEY");
  if (isGroq && !key) {
    throw new UsageError("Set GROQ_API_KEY, or POLYCODE_UPSTREAM_URL for another Chat Completions server.");
  }
  const models = [...new Set(read.list("POLYCODE_MODELS") ?? DEFAULT_MODELS.groq)];
  if (models.length === 0 || models.some((id) => !/^[!-~]+$/.test(id))) {
    throw new UsageError("POLYCODE_MODELS must list model ids, separated by commas.");
  }
  const groqBase = () =>
    `${(read.url("GROQ_BASE_URL") ?? "https://api.groq.com").replace(/(\/openai\/v1)?\/*$/, "")}/openai/v1`;
  const vision = read.key("POLYCODE_VISION_MODEL") ?? (isGroq ? GROQ_VISION_MODEL : models[0]);
  return {
    isGroq,
    url: endpoint(ownUrl ?? groqBase(), "/v1", "/chat/completions"),
    key,
    models,
    visionModel: vision === "none" ? undefined : vision,
    requestBudget: read.count("POLYCODE_REQUEST_BUDGET"),
    maxReplyTokens: read.count("POLYCODE_MAX_REPLY_TOKENS") ?? 8192,
    stallMs: (read.count("POLYCODE_UPSTREAM_TIMEOUT", 600) ?? 120) * SECOND,
  };
}

function readImages(read: Reader) {
  const url = read.url("POLYCODE_IMAGE_URL");
  const key = read.key("POLYCODE_IMAGE_KEY");
  if (key && !url) throw new UsageError("POLYCODE_IMAGE_KEY needs POLYCODE_IMAGE_URL.");
  return {
    url: url && endpoint(url, "/v1", "/images/generations"),
    key,
    model: read.key("POLYCODE_IMAGE_MODEL") ?? (url ? OPENAI_IMAGE_MODEL : undefined),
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

function readLimits(read: Reader): Limits {
  const turnsPerInstall = read.count("POLYCODE_TURNS_PER_HOUR") ?? 60;
  const tokensPerInstall = read.count("POLYCODE_TOKENS_PER_INSTALL") ?? 2_000_000;
  const tokensPerDay = read.count("POLYCODE_TOKENS_PER_DAY") ?? 20_000_000;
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
  return {
    upstream: readUpstream(read),
    images: readImages(read),
    backends: readBackends(read),
    limits: readLimits(read),
    installsPerAddress: read.count("POLYCODE_INSTALLS_PER_ADDRESS") ?? 20,
    maxBodyBytes: read.count("POLYCODE_MAX_BODY_BYTES", 100_000_000) ?? 8_000_000,
    maxMessages: read.count("POLYCODE_MAX_MESSAGES") ?? 1000,
    clientTimeoutMs: (read.count("POLYCODE_CLIENT_TIMEOUT", 600) ?? 30) * SECOND,
    drainMs: (read.count("POLYCODE_DRAIN_TIMEOUT", 600) ?? 60) * SECOND,
    retentionMs: (read.count("POLYCODE_RETENTION_DAYS", 3650) ?? 90) * DAY,
    trustedProxies: read.ranges("POLYCODE_TRUSTED_PROXIES"),
    installCommand: read.text("POLYCODE_INSTALL_COMMAND"),
    inviteCode: read.text("POLYCODE_INVITE_CODE"),
    adminToken: read.key("POLYCODE_ADMIN_TOKEN", SHORTEST_ADMIN_TOKEN),
    secret: read.key("POLYCODE_JWT_SECRET", SHORTEST_SECRET),
    previousSecret: read.key("POLYCODE_JWT_SECRET_PREVIOUS", SHORTEST_SECRET),
  };
}

export type Settings = ReturnType<typeof readSettings>;
