import { UsageError } from "../../shared/errors.ts";
import type { Sourced } from "../config/config.ts";

/** A server's address with no slash at its end. `pastedPath` matches an ending that polycode adds itself. */
export function baseUrlOf({ value, source }: Sourced, pastedPath: RegExp): string {
  const url = URL.canParse(value.trim()) ? new URL(value.trim()) : undefined;
  // The value is not repeated, in case it is a key given to the wrong flag.
  if (!url || !/^https?:$/.test(url.protocol))
    throw new UsageError(`The address from ${source} must start with http:// or https://.`);
  if (url.username || url.password || url.search)
    throw new UsageError(`The address from ${source} cannot hold a user name, a password or a query.`);
  return url.origin + url.pathname.replace(/\/+$/, "").replace(pastedPath, "");
}

/** As Ollama itself reads OLLAMA_HOST: the scheme, the host and the port may each be left out. */
export function ollamaAddress({ value, source }: Sourced): Sourced {
  const host = value.trim().replace(/^(https?:\/\/)?(0\.0\.0\.0|\[::\]|(?=:\d))/, "$1localhost");
  if (host.includes("://")) return { value: host, source };
  return {
    value: `http://${host.replace(/^[^/]*/, (name) => (/:\d+$/.test(name) ? name : `${name}:11434`))}`,
    source,
  };
}
