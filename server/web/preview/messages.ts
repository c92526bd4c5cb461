// What the playground and its preview frame say to each other.
import * as z from "zod/mini";

/** Above what the frame lets a page store, so that only a forged report meets it. */
const MAX_STORE_CHARS = 6_000_000;
const items = z
  .map(z.string(), z.string())
  .check(z.refine((map) => [...map].join("").length <= MAX_STORE_CHARS));

/** What a page has stored, which outlives its frame. */
const stores = z.record(z.enum(["localStorage", "sessionStorage", "cookie"]), items);
export type Stores = z.infer<typeof stores>;

export interface Showing {
  type: "show";
  /** The page to show. */
  path: string;
  files: ReadonlyMap<string, Uint8Array>;
  /** React and Recharts as one script, when a page needs them. */
  charts?: string;
  stores: Stores;
}

export type PreviewRequest = Showing | { type: "print" };

/** A model's page can send these too, so the playground checks each, and only a click of the user's acts on one. */
export const previewReport = z.discriminatedUnion("type", [
  /** The frame has come to an address, and waits for the page there. */
  z.object({ type: z.literal("arrived"), address: z.string() }),
  z.object({ type: z.literal("leaving"), byUser: z.boolean() }),
  z.object({ type: z.literal("printed") }),
  z.object({ type: z.literal("problem"), text: z.string() }),
  z.object({ type: z.literal("link"), url: z.string().check(z.regex(/^(https?:\/\/|mailto:|tel:)/i)) }),
  z.object({ type: z.literal("download"), name: z.string(), blob: z.instanceof(Blob) }),
  z.object({ type: z.literal("stored"), stores }),
]);
export type PreviewReport = z.infer<typeof previewReport>;
