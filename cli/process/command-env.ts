import type { Env } from "../config/config.ts";

const CREDENTIAL = /(^|_)(API_?KEY|TOKEN|SECRET|SECRET_(ACCESS_)?KEY)$|^POLYCODE_\w*(KEY|INVITE_CODE)$/i;

/** The environment for a child process: everything but keys and tokens, unless `passEnv` names them. */
export function commandEnv(env: Env, passEnv: readonly string[] = []): Env {
  const passed = new Set(passEnv.map((name) => name.toUpperCase()));
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !CREDENTIAL.test(name) || passed.has(name.toUpperCase())),
  );
}
