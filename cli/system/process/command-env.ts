import { isSecretName } from "../../../shared/secrets.ts";
import type { Env } from "../../config/config.ts";

/** The environment for a child process: everything but keys and tokens, unless `passEnv` names them. */
export function commandEnv(env: Env, passEnv: readonly string[] = []): Env {
  const passed = new Set(passEnv.map((name) => name.toUpperCase()));
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !isSecretName(name) || passed.has(name.toUpperCase())),
  );
}
