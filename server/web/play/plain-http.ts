// On plain HTTP, as a proxy on a home or office network is, browsers withhold two functions that shared/ uses.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";

if (!isSecureContext) {
  Object.assign(crypto, {
    subtle: { digest: async (_algorithm: "SHA-256", bytes: Uint8Array) => sha256(bytes) },
    randomUUID: () =>
      bytesToHex(crypto.getRandomValues(new Uint8Array(15))).replace(
        /(.{8})(.{4})(.{3})(.{3})/,
        "$1-$2-4$3-8$4-",
      ),
  });
}
