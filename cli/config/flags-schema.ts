import * as z from "zod/mini";
import { UsageError } from "../../shared/errors.ts";
import { type Flags, PERMISSION_MODES } from "./config.ts";
import { describeIssue } from "./config-file.ts";

const text = z.string();
const flag = z.boolean();
const list = z.array(text);
const amount = z.number().check(z.positive());

const schema = z.partial(
  z.strictObject({
    provider: text,
    model: text,
    preset: text,
    baseUrl: text,
    apiKey: text,
    local: flag,
    permissionMode: z.enum(PERMISSION_MODES),
    allowAll: flag,
    trustProject: flag,
    allowMcp: flag,
    shellAllow: list,
    shellDeny: list,
    confirmDestructive: flag,
    shellTimeout: amount,
    maxOutputChars: amount,
    maxFileBytes: amount,
    maxSteps: amount,
    maxWait: z.number().check(z.nonnegative()),
    forceBuild: flag,
  } satisfies Record<keyof Flags, unknown>),
);

/** For callers that no compiler checks. A misspelt restriction must not pass as no restriction. */
export function checkFlags(flags: unknown): Flags {
  const { data, error } = schema.safeParse(flags);
  if (data) return data;
  throw new UsageError(`In the options: ${error.issues.map(describeIssue).join(" ")}`);
}
