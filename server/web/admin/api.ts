import type {
  AdminStatus,
  InstallList,
  InstallRecord,
  InstallView,
  UsageReport,
} from "../../../shared/protocol/admin.ts";

const TIMEOUT_MS = 20_000;
export const PAGE_SIZE = 20;

export interface Query {
  hours: number;
  view: InstallView;
  search: string;
  offset: number;
}

export type AdminApi = ReturnType<typeof adminApi>;

/** A call that meets a wrong token calls `onRefused`, and rejects too. */
export function adminApi(token: string, onRefused: (why: string) => void) {
  function refuse(): never {
    const why = "That is not the admin token.";
    onRefused(why);
    throw new Error(why);
  }

  async function call<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    // No such token can be set, and a header could not carry it.
    if (/[^!-~]/.test(token)) refuse();
    const request = {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    };
    const response = await fetch(`/admin/${path}`, request).catch(() => {
      throw new Error("The proxy cannot be reached.");
    });
    if (response.status === 401) refuse();
    const reply = await response.json().catch(() => undefined);
    if (response.ok && reply) return reply;
    throw new Error(reply?.error?.message ?? `The proxy gave no figures (status ${response.status}).`);
  }

  const change = (method: string, id: string, action: string, body?: object) =>
    call<InstallRecord>(method, `installs/${encodeURIComponent(id)}/${action}`, body);

  return {
    status: () => call<AdminStatus>("GET", "status"),
    usage: (hours: number) => call<UsageReport>("GET", `usage?hours=${hours}`),
    installs: ({ hours, view, search, offset }: Query) =>
      call<InstallList>(
        "GET",
        `installs?hours=${hours}&view=${view}&limit=${PAGE_SIZE}&offset=${offset}&search=${encodeURIComponent(search)}`,
      ),
    revoke: (id: string) => change("POST", id, "revoke"),
    restore: (id: string) => change("POST", id, "restore"),
    setLimit: (id: string, turn_limit: number | null) => change("PUT", id, "limit", { turn_limit }),
  };
}
