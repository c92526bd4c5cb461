// Upstash's REST protocol in front of a real Redis, so that its real client can be tested.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { Redis } from "ioredis";

const TOKEN = "shim-token";

const inBase64 = (value) =>
  Array.isArray(value)
    ? value.map(inBase64)
    : typeof value === "string" && value !== "OK"
      ? btoa(value)
      : value;

export async function startUpstashShim(redisUrl: string) {
  const redis = new Redis(redisUrl);
  const server = createServer(async (request, response) => {
    const send = (status, body) => response.writeHead(status).end(JSON.stringify(body));
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return send(401, { error: "Unauthorized" });
    if (request.url !== "/") return send(404, { error: `The shim does not serve ${request.url}` });
    try {
      const [command, ...args] = (await json(request)) as string[];
      const result = await redis.call(command, ...args);
      send(200, { result: request.headers["upstash-encoding"] === "base64" ? inBase64(result) : result });
    } catch (error) {
      send(400, { error: error.message });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    token: TOKEN,
    env: { UPSTASH_REDIS_REST_URL: url, UPSTASH_REDIS_REST_TOKEN: TOKEN },
    close() {
      server.close().closeAllConnections();
      redis.disconnect();
    },
  };
}
