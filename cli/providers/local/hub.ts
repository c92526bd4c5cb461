import * as z from "zod/mini";
import { messageOf, UsageError } from "../../../shared/errors.ts";
import { tryParseJson } from "../../../shared/json.ts";
import { type Fetch, textOf } from "../../../shared/models/http.ts";
import type { Config } from "../../config/config.ts";
import { type RemoteFile, throwIfRefused } from "./download.ts";

const LISTING_TIMEOUT_MS = 30_000;
const OFFLINE_ADVICE = "To work with no network, pass --model the path of a GGUF file.";

const hashed = (digits: number) =>
  z.object({ oid: z.string().check(z.regex(new RegExp(`^[0-9a-f]{${digits}}$`))), size: z.number() });
const listingSchema = z.array(z.looseObject({ path: z.string(), lfs: z.optional(hashed(64)) }));

/** The files at the top of a Hugging Face repository that it gives a hash for, by name. */
export async function listHubFiles(
  repository: string,
  config: Config,
  fetch: Fetch,
  signal: AbortSignal,
): Promise<Map<string, RemoteFile>> {
  const hub = (config.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  if (!/^https?:\/\//i.test(hub) || !URL.canParse(hub))
    throw new UsageError("HF_ENDPOINT must be an address such as https://huggingface.co.");
  const token = config.secret("HF_TOKEN")?.value;
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};

  const { status, text } = await fetch(`${hub}/api/models/${repository}/tree/main`, {
    headers,
    signal: AbortSignal.any([signal, AbortSignal.timeout(LISTING_TIMEOUT_MS)]),
  })
    .then(async (response) => ({ status: response.status, text: await textOf(response) }))
    .catch((error) => {
      signal.throwIfAborted();
      throw new Error(`${repository} has to be downloaded first. ${messageOf(error)} ${OFFLINE_ADVICE}`);
    });
  throwIfRefused(status, hub, repository);
  const { data: listing } = listingSchema.safeParse(tryParseJson(text));
  if (!listing)
    throw new Error(`${hub} gave no list of files for ${repository} (${status}). ${OFFLINE_ADVICE}`);

  const files = new Map<string, RemoteFile>();
  for (const entry of listing) {
    const { path, lfs } = entry;
    const url = `${hub}/${repository}/resolve/main/${encodeURIComponent(path)}`;
    const listed = lfs ?? hashed(40).safeParse(entry).data;
    if (listed) files.set(path, { url, headers, size: listed.size, hash: listed.oid, isLarge: Boolean(lfs) });
  }
  return files;
}
