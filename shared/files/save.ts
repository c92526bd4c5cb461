import type { FileChange } from "../agent/events.ts";
import type { Workspace } from "./workspace.ts";

export async function sha256(bytes: Uint8Array): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new Uint8Array(bytes));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Writes a new file, and describes the change for the history. */
export async function saveFile(workspace: Workspace, path: string, bytes: Uint8Array): Promise<FileChange> {
  await workspace.write(path, bytes, null);
  return { path, before: null, after: await sha256(bytes) };
}
