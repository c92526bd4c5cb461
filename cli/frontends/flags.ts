import type { Flags } from "../config/flags.ts";

export const OUTPUT_FORMATS = ["text", "json", "stream-json"] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

/** The flags of a run: those that shape the session, and those that say how it is held and shown. */
export interface RunFlags extends Flags {
  print?: boolean;
  outputFormat?: OutputFormat;
  resume?: string | true;
  persist?: boolean;
  /** True waits for piped input; false leaves stdin alone. */
  stdin?: boolean;
}
