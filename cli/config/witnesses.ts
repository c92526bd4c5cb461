// witnesses.json: for each proxy, the keys that its receipts have come with.
import { join } from "node:path";
import * as z from "zod/mini";
import { stringAt, tryParseObject } from "../../shared/json.ts";
import { updateConfigText } from "./config-file.ts";
import { readJsonFile } from "./json-file.ts";

const pathIn = (configHome: string) => join(configHome, "witnesses.json");

export const keyOfReceipt = (receipt: string): string | undefined =>
  stringAt(tryParseObject(Buffer.from(receipt.split(".")[0] ?? "", "base64url").toString()), "kid");

export const pinnedKeys = (configHome: string): Record<string, string[]> =>
  readJsonFile(pathIn(configHome), z.record(z.string(), z.array(z.string()))) ?? {};

/** For a receipt that the proxy itself has just sent, which is what makes its key worth trusting. */
export function pinKey(configHome: string, proxy: string, receipt: string): void {
  const key = keyOfReceipt(receipt);
  if (!key || pinnedKeys(configHome)[proxy]?.includes(key)) return;
  updateConfigText(pathIn(configHome), () => {
    const pinned = pinnedKeys(configHome);
    return `${JSON.stringify({ ...pinned, [proxy]: [...new Set([...(pinned[proxy] ?? []), key])] }, null, 2)}\n`;
  });
}
