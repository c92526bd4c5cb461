import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmdirSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type Capabilities, DELIVERIES, type Delivery, type Inbox } from "./driver.ts";
import { ifReadable } from "./file-store.ts";
import type { Host } from "./host.ts";
import { onRecords } from "./records.ts";

/** How a turn ended. It crosses between processes, so a failure is its message. */
export type TurnReport = { sessionId?: string } & ({ text: string } | { error: string });

export type Progress = { state: "queued" | "delivered" } | { line: string } | { outcome: TurnReport };

/** A message from another sender, who waits for the outcome of the turn that carries it. */
export interface Letter {
  message: string;
  delivery: Delivery;
  isWithdrawn(): boolean;
  report(progress: Progress): void;
}

/**
 * The messages that arrive while a session runs. Each is carried by exactly one turn: the running one if the
 * agent takes it, or else one of its own, in order of arrival. Its sender is told before the agent is
 * given it, so a sender who was not told may safely send it again.
 */
export class Mailbox {
  #letters: Letter[] = [];
  /** The letters in the running turn, each with the agent's word on whether it took it. */
  readonly #carried = new Map<Letter, Promise<unknown>>();
  #inbox: Inbox | undefined;

  constructor(private readonly capabilities: Pick<Capabilities, "followUp">) {}

  post(letter: Letter): void {
    this.#letters.push(letter);
    if (!this.#offer(letter)) letter.report({ state: "queued" });
  }

  /** The running turn can now take messages. */
  open(inbox: Inbox): void {
    this.#inbox = inbox;
    for (const letter of this.#letters) this.#offer(letter);
  }

  broadcast(line: string): void {
    for (const letter of this.#carried.keys()) letter.report({ line });
  }

  async endTurn(outcome: TurnReport): Promise<void> {
    this.#inbox = undefined;
    await Promise.all(this.#carried.values());
    for (const letter of this.#carried.keys()) letter.report({ outcome });
    this.#letters = this.#letters.filter((letter) => !this.#carried.has(letter));
    this.#carried.clear();
  }

  /** The message for the next turn, if any is waiting. */
  next(): string | undefined {
    const letter = this.#letters.find((waiting) => !waiting.isWithdrawn());
    if (!letter) return undefined;
    letter.report({ state: "delivered" });
    this.#carried.set(letter, Promise.resolve());
    return letter.message;
  }

  #offer(letter: Letter): boolean {
    const canJoin = letter.delivery === "steer" || this.capabilities.followUp === "native";
    if (!this.#inbox || !canJoin || this.#carried.has(letter) || letter.isWithdrawn()) return false;
    letter.report({ state: "delivered" });
    const answered = this.#inbox(letter.message, letter.delivery).then((taken) => {
      if (taken) return;
      this.#carried.delete(letter);
      letter.report({ state: "queued" });
    });
    this.#carried.set(letter, answered);
    return true;
  }
}

const SOCKET = "polycode-delivery";
/** macOS admits 104 bytes in a socket's whole path. */
const MAX_TEMP_FOLDER_BYTES = 64;

function newAddress(): string {
  // Other users may not write to a named pipe, and nothing is said on it unasked.
  if (process.platform === "win32") return `\\\\.\\pipe\\polycode-${randomUUID()}`;
  const parent = Buffer.byteLength(tmpdir()) > MAX_TEMP_FOLDER_BYTES ? "/tmp" : tmpdir();
  return join(mkdtempSync(join(parent, "polycode-")), SOCKET);
}

export function removeAddress(address: string | undefined): void {
  if (!address?.endsWith(`/${SOCKET}`)) return;
  rmSync(address, { force: true });
  ifReadable(() => rmdirSync(dirname(address)));
}

export interface Channel {
  address: string;
  /** Hangs up on those who still wait, which tells them to send their message themselves. */
  close(): void;
}

/** How a second `send` reaches the one that is running: a socket that only the user can open. */
export async function openChannel(onLetter: (letter: Letter) => void): Promise<Channel> {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    // A sender that goes away has only withdrawn its message.
    socket.on("error", () => {}).on("close", () => sockets.delete(socket));
    onRecords(socket, ({ message, delivery: asked, wantsLines }) => {
      const delivery = DELIVERIES.find((known) => known === asked);
      if (typeof message !== "string" || !delivery) return void socket.destroy();
      onLetter({
        message,
        delivery,
        isWithdrawn: () => !socket.writable,
        report(progress) {
          if (socket.writable && (wantsLines || !("line" in progress)))
            socket.write(`${JSON.stringify(progress)}\n`);
        },
      });
    });
  });
  const address = newAddress();
  await once(server.listen(address), "listening");
  return {
    address,
    close() {
      server.close();
      for (const socket of sockets) socket.destroySoon();
      removeAddress(address);
    },
  };
}

/**
 * Resolves to the outcome of the turn that carried the message, or to undefined if it never reached the
 * agent, when it is safe to send again.
 */
export async function deliver(
  address: string,
  letter: { message: string; delivery: Delivery },
  { signal, onLine, notify }: Host,
): Promise<TurnReport | undefined> {
  let handedOver = false;
  let outcome: TurnReport | undefined;
  const socket = connect({ path: address, signal });
  socket.write(`${JSON.stringify({ ...letter, wantsLines: onLine !== undefined })}\n`);
  onRecords(socket, (record) => {
    const progress = record as Progress;
    if ("line" in progress) return onLine?.(progress.line);
    if ("outcome" in progress) {
      outcome = progress.outcome;
      return void socket.destroy();
    }
    handedOver = progress.state === "delivered";
    notify("info", handedOver ? "Delivered." : "Queued behind the running turn.");
  });
  // However the connection ends, what was said on it so far decides.
  await new Promise((resolve) => socket.on("error", () => {}).on("close", resolve));
  signal.throwIfAborted();
  if (outcome || !handedOver) return outcome;
  throw new Error(
    "The running send died after it took this message. See `session show` before you send it again.",
  );
}
