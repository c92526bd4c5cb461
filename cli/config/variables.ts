import { UsageError } from "../../shared/errors.ts";
import type { Config } from "./config.ts";

/** Fills in `$NAME` and `${NAME}` from the environment or `secrets.env`. Only for text that the user trusts. */
export function expandVariables(text: string, { secret }: Pick<Config, "secret">): string {
  return text.replace(/\$(?:\{(\w+)\}|([A-Z_][A-Z0-9_]*)\b)/g, (_reference, braced, bare) => {
    const name: string = braced ?? bare;
    const found = secret(name);
    if (!found)
      throw new UsageError(`A setting refers to $${name}. Set it in the environment or in secrets.env.`);
    return found.value;
  });
}
