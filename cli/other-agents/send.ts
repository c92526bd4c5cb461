import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf, UsageError } from "../../shared/errors.ts";
import { decodeUtf8 } from "../system/files.ts";
import { type AgentName, DELIVERIES, type Delivery } from "./driver.ts";
import type { Host } from "./host.ts";
import { deliver } from "./mailbox.ts";
import { type Binding, forgetName, readName, saveName } from "./names.ts";
import { type Claim, clearEnded, holderOf, labelOf, type Running, tryClaim } from "./running.ts";
import {
  findTarget,
  newTarget,
  type Preferences,
  requireAgent,
  type Selected,
  type Selector,
  withPreferences,
} from "./target.ts";
import { type Opening, runTurns } from "./turns.ts";

/** A session can be claimed for a moment with nobody listening: as its sender starts, ends or dies. */
const MAX_ATTEMPTS = 100;
const RETRY_MS = 100;

export interface SendRequest extends Selector, Preferences, Opening {
  /** What to do if another sender is running the session. Without it, that is an error. */
  delivery?: Delivery;
}

export interface SendResult {
  provider: AgentName;
  sessionId?: string;
  sessionName?: string;
  text: string;
}

/** The agent failed or ran out of time. The session, if it has an id, can still be continued. */
export class TurnError extends Error {
  override readonly name = "TurnError";

  constructor(
    message: string,
    readonly session: Omit<SendResult, "text">,
  ) {
    super(message);
  }
}

export function identityOf({ provider, sessionId, name }: Binding): Omit<SendResult, "text"> {
  return { provider, sessionId, sessionName: name };
}

/** Runs a turn, or hands the message to whoever is running the session and waits for its turn. */
export async function send(host: Host, asked: SendRequest): Promise<SendResult> {
  validate(asked);
  let request = asked;
  const findOrStart = () => findTarget(host, request) ?? newTarget(host, request);
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    await clearEnded(host);
    // A running session may not have a file yet, so it is looked for among the running first.
    let holder = holderOf(host, { name: request.sessionName, sessionId: request.sessionId });
    if (!holder) {
      const { binding } = findOrStart();
      holder = holderOf(host, binding);
      const claim = holder ? undefined : tryClaim(host, binding);
      // The last sender may have changed the session just before it let go.
      if (claim) return sendAlone(host, request, claim, findOrStart).finally(claim.release);
    }
    if (holder) {
      const result = await sendThrough(host, request, holder);
      if (result) return result;
      // The holder may have freed the name as it gave up.
      const { provider, model, permissionMode } = holder;
      request = { ...request, provider, model, permissionMode };
    }
    await sleep(RETRY_MS * (0.5 + Math.random()));
    host.signal.throwIfAborted();
  }
  throw new Error("The session is in use by a process that does not answer. The message was not sent.");
}

function validate({ message, delivery }: SendRequest): void {
  if (typeof message !== "string" || !message.trim()) throw new UsageError("The message is empty.");
  requireSize(Buffer.byteLength(message));
  if (delivery !== undefined && !DELIVERIES.includes(delivery))
    throw new UsageError(`The delivery must be ${DELIVERIES.join(" or ")}.`);
}

function requireDelivery(host: Host, { provider }: Binding, delivery: Delivery | undefined): void {
  if (delivery === "steer" && !host.drivers[provider].capabilities.steer)
    throw new UsageError(`${provider} cannot steer a running turn. Use --delivery followUp.`);
}

async function sendAlone(
  host: Host,
  request: SendRequest,
  claim: Claim,
  findOrStart: () => Selected,
): Promise<SendResult> {
  const { binding: before, session } = findOrStart();
  const { name, provider, cwd } = before;
  requireDelivery(host, before, request.delivery);
  if (request.instructions && session && !host.drivers[provider].capabilities.instructionsOnResume)
    throw new UsageError(
      `${provider} keeps the instructions that a session began with, and takes no new ones.`,
    );
  const start = { binding: withPreferences(host, before, request), session };
  if (cwd !== host.cwd) host.notify("info", `This session runs in ${cwd}.`);
  const wasNamed = name !== undefined && readName(host, name) !== undefined;

  const { binding, result } = await runTurns(host, claim, start, request);
  if ("text" in result) return { ...identityOf(binding), text: result.text };
  // A failure must not leave behind a mistyped model, or a name for nothing.
  if (wasNamed) saveName(host, { ...binding, model: before.model });
  else if (name !== undefined && !binding.sessionId) forgetName(host, name);
  if (result.failure instanceof UsageError || host.signal.aborted) throw result.failure;
  throw new TurnError(messageOf(result.failure), identityOf(binding));
}

/** Undefined when the holder went away without taking the message. */
async function sendThrough(
  host: Host,
  request: SendRequest,
  holder: Running,
): Promise<SendResult | undefined> {
  const { message, delivery } = request;
  const label = labelOf(holder);
  requireAgent(holder, request.provider);
  if (!holder.address) throw new UsageError(`${label} is attached to a terminal. Type the message there.`);
  if (!delivery) throw new UsageError(`${label} is running. Add --delivery steer or --delivery followUp.`);
  requireDelivery(host, holder, delivery);
  const { model = holder.model, permissionMode = holder.permissionMode } = request;
  if (model !== holder.model || permissionMode !== holder.permissionMode)
    throw new UsageError(
      `${label} is running with another model or permission mode, which a delivery cannot change.`,
    );

  const outcome = await deliver(holder.address, { message, delivery }, host);
  if (!outcome) return undefined;
  const identity = identityOf({ ...holder, sessionId: outcome.sessionId });
  if ("error" in outcome) throw new TurnError(outcome.error, identity);
  return { ...identity, text: outcome.text };
}

const MAX_MESSAGE_BYTES = 8 * 2 ** 20;

function requireSize(bytes: number): void {
  if (bytes > MAX_MESSAGE_BYTES)
    throw new UsageError("The message is over 8 MiB. Name a file for the agent to read instead.");
}

/** The text of a file, or of standard input for `-`. */
export async function readMessage(
  file: string,
  { cwd, stdin }: { cwd: string; stdin: Readable },
): Promise<string> {
  const source = file === "-" ? "standard input" : file;
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of file === "-" ? stdin : createReadStream(resolve(cwd, file))) {
      bytes += chunk.length;
      requireSize(bytes);
      chunks.push(chunk);
    }
    return decodeUtf8(Buffer.concat(chunks), `The message in ${source}`);
  } catch (error) {
    const code = codeOf(error);
    if (code === "ENOENT") throw new UsageError(`There is no file ${source}.`);
    throw code ? new UsageError(`Cannot read the message from ${source} (${code}).`) : error;
  }
}
