import { messageOf } from "../../../../shared/errors.ts";
import type { Endpoint } from "../../../../shared/models/endpoint.ts";
import { fetchQuota, proxyEndpoint } from "../../../../shared/models/hosted.ts";
import type { Fetch } from "../../../../shared/models/http.ts";
import type { InstallOptions, InstallStore } from "../../../../shared/models/install.ts";
import type { ErrorBody } from "../../../../shared/protocol/errors.ts";
import type { Quota } from "../../../../shared/protocol/wire.ts";

export type LinkState =
  | { kind: "connecting" | "offline" }
  | { kind: "ready"; quota: Quota }
  | { kind: "invite"; problem?: string }
  | { kind: "refused"; reason: string };

const TOKEN_KEY = "polycode.token";
const CHECK_TIMEOUT_MS = 15_000;
const RECONNECT_MS = 3000;
const FAULT_CHECK_SECONDS = 15;

const TOKENS: InstallStore = {
  token: () => localStorage.getItem(TOKEN_KEY) ?? undefined,
  async replace(stale, obtain) {
    const current = this.token();
    if (current && current !== stale) return current;
    const { token } = await obtain();
    localStorage.setItem(TOKEN_KEY, token);
    return token;
  },
};

/** Safari's streams cannot be iterated. */
async function* chunksOf(body: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = body.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** This browser's install at the proxy: whether it can take a turn now, and if not, why. */
export class ProxyLink {
  state: LinkState = { kind: "connecting" };
  readonly endpoint: Endpoint;
  readonly #install: InstallOptions;
  #refusal?: ErrorBody["error"];
  #nextCheck?: ReturnType<typeof setTimeout>;
  #checkedAt = 0;
  readonly #otherTabs = new BroadcastChannel("polycode.turns");

  constructor(private readonly onChange: () => void) {
    this.#install = { proxyUrl: location.origin, fetch: this.#fetch, store: TOKENS };
    // The usual advice is about the command line.
    this.endpoint = { ...proxyEndpoint(this.#install), name: "The proxy", advice: {} };
    this.#otherTabs.onmessage = () => this.check();
  }

  get hasTurns(): boolean {
    return this.state.kind === "ready" && this.state.quota.remaining > 0;
  }

  /** When the oldest counted turn frees up, by this device's clock. */
  get nextTurnAt(): number | undefined {
    const seconds = this.state.kind === "ready" && this.state.quota.reset_after;
    return seconds ? this.#checkedAt + seconds * 1000 : undefined;
  }

  /** Has every tab count its turns again. */
  announceTurn(): void {
    this.#otherTabs.postMessage(null);
    void this.check();
  }

  /** Registers if need be, and asks for the quota. It repeats itself when waiting could change the answer. */
  async check(invite?: string): Promise<void> {
    this.#refusal = undefined;
    try {
      const endpoint = proxyEndpoint({ ...this.#install, invite });
      const quota = await fetchQuota(endpoint, AbortSignal.timeout(CHECK_TIMEOUT_MS));
      this.state = { kind: "ready", quota };
    } catch (error) {
      this.state = this.#stateAfter(error, invite);
    }
    this.#checkedAt = Date.now();
    clearTimeout(this.#nextCheck);
    const wait = this.#msUntilChange();
    if (wait !== undefined) this.#nextCheck = setTimeout(() => this.check(), Math.max(wait, RECONNECT_MS));
    this.onChange();
  }

  #stateAfter(error: unknown, invite?: string): LinkState {
    if (error instanceof DOMException && error.name !== "TimeoutError")
      return { kind: "refused", reason: messageOf(error) };
    if (!this.#refusal) return { kind: "offline" };
    const { code, message } = this.#refusal;
    if (code === "invite_required")
      return { kind: "invite", problem: invite && "That code is wrong. Ask the proxy’s operator for it." };
    return invite ? { kind: "invite", problem: message } : { kind: "refused", reason: message };
  }

  #msUntilChange(): number | undefined {
    if (this.state.kind === "offline") return 0;
    if (this.state.kind !== "ready") return undefined;
    const { state, tighter_limit, reset_after } = this.state.quota;
    const seconds = Math.min(
      state === "serving" ? Infinity : FAULT_CHECK_SECONDS,
      tighter_limit?.retry_after || Infinity,
      reset_after ?? Infinity,
    );
    return seconds < Infinity ? seconds * 1000 : undefined;
  }

  readonly #fetch: Fetch = async (address, request) => {
    const response = await fetch(address, request).catch((error) => {
      throw error instanceof TypeError ? new Error("it cannot be reached") : error;
    });
    const { ok, status, url, headers } = response;
    // A 401 is mended by a new token, and a 5xx may pass.
    if (status > 401 && status < 500)
      this.#refusal = (
        await response
          .clone()
          .json()
          .catch(() => ({}))
      ).error;
    return { ok, status, url, headers, body: response.body && chunksOf(response.body) };
  };
}
