import type { IncomingMessage } from "node:http";

/**
 * A message's body as it arrives, and no faster than it is asked for. Node's own iterator watches a dozen
 * events of every stream, which costs more than reading a short body does.
 */
export async function* chunksOf(
  message: IncomingMessage,
  { destroyOnReturn }: { destroyOnReturn: boolean },
): AsyncGenerator<Uint8Array> {
  let wake: (() => void) | undefined;
  const onNews = () => wake?.();
  try {
    for (;;) {
      const chunk: Buffer | null = message.read();
      if (chunk) yield chunk;
      else if (message.complete) return;
      else if (message.destroyed) throw new Error("the connection broke off");
      else {
        if (!wake) message.on("readable", onNews).on("close", onNews);
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
    }
  } finally {
    // With this listener, a stream cannot be resumed to throw its rest away.
    if (wake) message.off("readable", onNews);
    if (destroyOnReturn && !(message.complete && message.readableLength === 0)) message.destroy();
  }
}
