import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer, TLSSocket } from "node:tls";
import { onTestFinished } from "vitest";
import { httpServer } from "./http-server.ts";

/** A self-signed certificate. Node reads certificates but cannot make them, so this writes the DER. */
function selfSigned(host: string) {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const der = (tag, ...parts) => {
    const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
    const length = content.length < 128 ? [content.length] : [0x81, content.length];
    return Buffer.concat([Buffer.from([tag, ...length]), content]);
  };
  const algorithm = der(0x30, der(6, [43, 101, 112]));
  const name = der(0x30, der(0x31, der(0x30, der(6, [85, 4, 3]), der(12, host))));
  const validity = der(0x30, der(0x17, "200101000000Z"), der(0x17, "490101000000Z"));
  const spki = publicKey.export({ type: "spki", format: "der" });
  const claims = der(0x30, der(2, [1]), algorithm, name, validity, name, spki);
  const signed = der(0x30, claims, algorithm, der(3, [0], sign(null, claims, privateKey)));
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${signed.toString("base64")}\n-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: "pkcs8", format: "pem" }),
  };
}

function passOn(client: TLSSocket, target: string) {
  pipeline(client, connect(Number(new URL(target).port), "127.0.0.1"), client, () => {});
}

/** Serves `target` over HTTPS on localhost, with a certificate for `host`. `names` has what each connection asked for. */
export async function httpsFront(target: string, host = "localhost") {
  const credentials = selfSigned(host);
  const names: unknown[] = [];
  const server = createServer(credentials, (client) => {
    names.push(client.servername);
    passOn(client, target);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `https://localhost:${(server.address() as AddressInfo).port}`;
  return { url, names, certificate: credentials.cert };
}

/** A company's proxy. It answers every tunnel as api.test with its own certificate, and passes the traffic to `target`. */
export async function tunnelTo(target: string) {
  const credentials = selfSigned("api.test");
  const tunnels: [address?: string, authorization?: string][] = [];
  const { url, server } = await httpServer(({ path }) => {
    throw new Error(`Expected a tunnel, not a request for ${path}.`);
  });
  server.on("connect", (request, socket) => {
    tunnels.push([request.url, request.headers["proxy-authorization"]]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    passOn(new TLSSocket(socket, { isServer: true, ...credentials }), target);
  });
  return { url, tunnels, certificate: credentials.cert };
}
