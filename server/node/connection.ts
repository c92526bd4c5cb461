import type { IncomingMessage, ServerResponse } from "node:http";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Connection, ReplyStream } from "../platform.ts";

function replyStream(outgoing: ServerResponse, headers: Record<string, string>): ReplyStream {
  outgoing.writeHead(200, headers);
  // What arrived with the upstream's headers, which may be the whole reply, leaves in one packet with ours.
  // The socket is corked, not the response: Node 22 ends a corked response ahead of its own chunks.
  const { socket } = outgoing;
  socket?.cork();
  outgoing.flushHeaders();
  setImmediate(() => socket?.uncork());
  return {
    response: RESPONSE_ALREADY_SENT,
    write(bytes) {
      if (outgoing.write(bytes) || outgoing.destroyed) return undefined;
      return new Promise((resolve) => {
        const done = () => {
          outgoing.off("drain", done).off("close", done);
          resolve();
        };
        outgoing.on("drain", done).on("close", done);
      });
    },
    end: () => outgoing.end(),
    drop: () => outgoing.destroy(),
  };
}

export function nodeConnection(
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  defer: Connection["defer"],
): Connection {
  return {
    peer: incoming.socket.remoteAddress,
    // A body that is refused half way must leave the socket open for the refusal.
    body: () => incoming.iterator({ destroyOnReturn: false }),
    onLeave(listener) {
      if (outgoing.destroyed) listener();
      else outgoing.on("close", () => outgoing.writableEnded || listener());
    },
    stream: (headers) => replyStream(outgoing, headers),
    defer,
  };
}
