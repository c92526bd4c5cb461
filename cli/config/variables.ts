import { UsageError } from "../../shared/errors.ts";
import type { Config } from "./config.ts";

const REFERENCE = /\$\{(?:env:)?(\w+)(?::-([^}]*))?\}|\$([A-Z_][A-Z0-9_]*)\b|\{env:(\w+)\}/g;

/**
 * Fills in `$NAME`, `${NAME}`, `${NAME:-default}`, `${env:NAME}` and `{env:NAME}` from the environment or
 * `secrets.env`. Only for text that the user trusts.
 */
export function expandVariables(text: string, { secret }: Pick<Config, "secret">): string {
  return text.replace(REFERENCE, (_reference, braced, fallback: string | undefined, bare, prefixed) => {
    const name: string = braced ?? bare ?? prefixed;
    const value = secret(name)?.value ?? fallback;
    if (value === undefined)
      throw new UsageError(`A setting refers to $${name}. Set it in the environment or in secrets.env.`);
    return value;
  });
}
