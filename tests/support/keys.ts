import { generateKeyPairSync } from "node:crypto";

const filler = (length) => "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8".repeat(5).slice(0, length);

/** Dummy keys by the kind that their marker names, assembled so that no key-shaped literal is committed. */
export const DUMMY_KEYS = {
  "groq-key": `gsk_${filler(52)}`,
  "anthropic-key": `sk-ant-api03-${filler(40)}_-${filler(53)}`,
  "openai-key": `sk-proj-${filler(74)}`,
  "aws-key": `AKIA${filler(16).toUpperCase()}`,
  "github-token": `ghp_${filler(36)}`,
  "stripe-key": `sk_live_${filler(24)}`,
};

export function dummyPrivateKey() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 1024 });
  return privateKey.export({ type: "pkcs8", format: "pem" }).toString();
}
