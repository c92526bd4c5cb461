import type { InstallList, InstallRecord, InstallView, UsageReport } from "../../../shared/protocol/admin.ts";

const TIMEOUT_MS = 30_000;

export class WrongToken extends Error {
  override readonly message = "That is not the admin token.";
}

export function adminApi(token: string) {
  async function call<Reply>(method: string, path: string): Promise<Reply> {
    // No such token can be set, and a header could not carry it.
    if (/[^!-~]/.test(token)) throw new WrongToken();
    const request = {
      method,
      headers: { authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    };
    const response = await fetch(`/admin/${path}`, request).catch(() => {
      throw new Error("The proxy cannot be reached.");
    });
    if (response.status === 401) throw new WrongToken();
    if (response.ok) return response.json();
    const body = await response.json().catch(() => undefined);
    throw new Error(body?.error?.message ?? `The proxy answered with status ${response.status}.`);
  }

  return {
    usage: (hours: number) => call<UsageReport>("GET", `usage?hours=${hours}`),
    installs: (view: InstallView, days: number) =>
      call<InstallList>("GET", `installs?view=${view}&days=${days}`),
    change: (id: string, action: "revoke" | "restore") =>
      call<InstallRecord>("POST", `installs/${encodeURIComponent(id)}/${action}`),
  };
}
