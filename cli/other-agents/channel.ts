// How a second `send` reaches the one that is running: a socket that only the user can open.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmdirSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { DELIVERIES, type Delivery } from "./driver.ts";
import { ifReadable } from "./file-store.ts";
import type { Host } from "./host.ts";
import type { Letter, Outcome, Progress } from "./mailbox.ts";
import { onRecords } from "./records.ts";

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
 * provider, when it is safe to send again.
 */
export async function deliver(
  address: string,
  letter: { message: string; delivery: Delivery },
  { signal, onLine, notify }: Host,
): Promise<Outcome | undefined> {
  let handedOver = false;
  let outcome: Outcome | undefined;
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
