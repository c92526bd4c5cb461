import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { UsageError } from "../../shared/errors.ts";
import { readText, writePrivate } from "../system/files.ts";
import { clearDeadClaims, lockHolder, tryLock } from "../system/lock.ts";
import { entries, ifReadable } from "./file-store.ts";
import type { Host } from "./host.ts";
import { removeAddress } from "./mailbox.ts";
import { type Binding, bindingSchema, nameKey } from "./names.ts";
import { parseRecord } from "./records.ts";

const runningSchema = z.extend(bindingSchema, {
  pid: z.number(),
  /** Where a `send` takes deliveries. An attached terminal has none. */
  address: z.optional(z.string()),
});
export type Running = z.infer<typeof runningSchema>;

/** The sole right to use a session. It ends with this process, however that ends. */
export interface Claim {
  /** Tells other processes what is running. */
  publish(binding: Binding, address?: string): void;
  release(): void;
}

const folderOf = ({ sessionsDir }: Host) => join(sessionsDir, "running");
const read = (path: string) =>
  runningSchema.safeParse(parseRecord(ifReadable(() => readText(path)) ?? "")).data;

/** Undefined when someone else has the session. */
export function tryClaim(host: Host, { name, sessionId }: Partial<Binding>): Claim | undefined {
  return claimAt(
    join(folderOf(host), name === undefined ? `id-${sessionId ?? randomUUID()}` : nameKey(name)),
  );
}

function claimAt(stem: string): Claim | undefined {
  const record = `${stem}.json`;
  const unlock = tryLock(`${stem}.lock`);
  if (!unlock) return undefined;
  // Whatever is there was left by a process that died.
  removeAddress(read(record)?.address);
  rmSync(record, { force: true });
  return {
    publish: (binding, address) =>
      writePrivate(record, JSON.stringify({ ...binding, pid: process.pid, address })),
    release() {
      rmSync(record, { force: true });
      unlock();
    },
  };
}

/** Frees the sessions that were run from a container which has since ended. */
export function clearEnded(host: Host): Promise<void> {
  return clearDeadClaims(folderOf(host));
}

export async function withClaim<Result>(
  host: Host,
  session: Partial<Binding>,
  use: (claim: Claim) => Result | Promise<Result>,
): Promise<Result> {
  await clearEnded(host);
  const claim = holderOf(host, session) ? undefined : tryClaim(host, session);
  if (!claim) throw new UsageError(`${labelOf(session)} is running. Wait for it to end.`);
  try {
    return await use(claim);
  } finally {
    claim.release();
  }
}

/** The sessions that polycode is running or has attached. What dead processes left is cleared on the way. */
export function allRunning(host: Host): Running[] {
  return entries(folderOf(host), (file) => file.endsWith(".json")).flatMap((path) => {
    const stem = path.slice(0, -".json".length);
    if (lockHolder(`${stem}.lock`) !== undefined) return read(path) ?? [];
    claimAt(stem)?.release();
    return [];
  });
}

export function holderOf(host: Host, { name, sessionId }: Partial<Binding>): Running | undefined {
  return allRunning(host).find(
    (running) =>
      (name !== undefined && running.name !== undefined && nameKey(running.name) === nameKey(name)) ||
      (sessionId !== undefined && running.sessionId === sessionId),
  );
}

export function labelOf({ name, sessionId }: Partial<Binding>): string {
  return `Session ${name ?? sessionId}`;
}
