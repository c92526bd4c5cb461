// For a command that shows or writes what was logged, and opens no session.
import { existsSync } from "node:fs";
import type { Redact } from "../../shared/history/row.ts";
import { redact } from "../../shared/secrets.ts";
import type { Env } from "../config/config.ts";
import { loadConfig } from "../config/load.ts";
import { KnownSecrets } from "./known-secrets.ts";
import { loadUserRules } from "./user-rules.ts";

/** Hides every secret that a session in one of these folders would know of now. */
export async function redactorFor(env: Env, folders: readonly (string | undefined)[]): Promise<Redact> {
  const known: KnownSecrets[] = [];
  for (const cwd of new Set(folders)) {
    if (!cwd || !existsSync(cwd)) continue;
    // Warnings about settings are for a session, which would act on them.
    const config = await loadConfig({ env, cwd, notify() {} });
    const secrets = new KnownSecrets(config, (await loadUserRules(config, false)).findSecrets);
    secrets.learnOwn(config);
    secrets.learnFiles();
    known.push(secrets);
  }
  return (text) => known.reduce((hidden, secrets) => redact(hidden, secrets), text);
}
