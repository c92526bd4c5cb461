// The one state of the service, derived from what requests have met, and what it asks of the operator.
import type { AdminStatus, Problem, UpstreamState, UpstreamStatus } from "../shared/protocol/admin.ts";
import type { ServiceState, ServiceStatus } from "../shared/protocol/status.ts";
import type { Deadline } from "./errors.ts";
import { isUsedUp, type Limiter } from "./limiter/limiter.ts";
import type { Log } from "./platform.ts";
import type { Settings, UpstreamSettings } from "./settings.ts";
import type { ConditionBoard } from "./store/conditions.ts";
import type { Store } from "./store/store.ts";
import { USAGE_PERIOD } from "./telemetry/usage.ts";
import { DAY, HOUR, inSeconds, inWords, isoTime, isWithin, MINUTE, SECOND, startOf } from "./time.ts";
import type { Models } from "./upstream/models.ts";

const LOCKING_OUT = ["address_limit", "token_limit", "service_limit"];

/** Of several, the first that any has stands for all: a wait is the best news after an answer. */
const STATE_OF_UPSTREAM: [UpstreamState, ServiceState][] = [
  ["serving", "serving"],
  ["allowance_spent", "budget_spent"],
  ["budget_spent", "budget_spent"],
  ["key_refused", "key_refused"],
  ["down", "upstream_down"],
  ["retired", "upstream_down"],
];

function mostHopeful<Part extends { state: UpstreamState; retry_after: number | null }>(parts: Part[]) {
  const rank = ({ state }: Part) => STATE_OF_UPSTREAM.findIndex(([known]) => known === state);
  const byWait = (a: Part, b: Part) => (a.retry_after && b.retry_after ? a.retry_after - b.retry_after : 0);
  return parts.toSorted((a, b) => byWait(a, b) || rank(a) - rank(b))[0] as Part;
}

const FRONT_PROBLEM: Problem = {
  kind: "untrusted_front",
  stops_service: false,
  what: "Requests come through a server in front whose X-Forwarded-For is not believed, so all of its users share one address's limits.",
  remedy: "Put that server's address in POLYCODE_TRUSTED_PROXIES, and restart.",
};

const STORE_PROBLEM: Problem = {
  kind: "store_failing",
  stops_service: true,
  what: "The limiter or the store does not answer, or cannot write.",
  remedy: "Check the database and its free disk space. The log's reason field has the error.",
};

function upstreamProblems(
  status: UpstreamStatus,
  upstream: UpstreamSettings,
  stops_service: boolean,
): Problem[] {
  const { name, state, retry_after } = status;
  const problem = (kind: Problem["kind"], what: string, remedy: string) => [
    { kind, stops_service, what, remedy },
  ];
  const wait = `Wait ${inWords((retry_after ?? 0) * SECOND)}`;
  switch (state) {
    case "key_refused":
      return problem(
        "key_refused",
        `${name} refuses the key.`,
        `Put a valid key in ${upstream.keyVariable ?? "POLYCODE_UPSTREAM_KEY"}, and restart.`,
      );
    case "down":
      return problem(
        "upstream_down",
        `${name} is failing, or cannot be reached.`,
        "Check its address and its status. The log's reason field has the error.",
      );
    case "allowance_spent":
      return problem(
        "allowance_spent",
        `${name} has used up its own allowance.`,
        `${wait}, raise your plan there, or add a provider to POLYCODE_UPSTREAMS.`,
      );
    case "budget_spent":
      return problem(
        "budget_spent",
        `${name} has used up the budget that you gave it.`,
        `${wait}, or raise its tokens_per_day in POLYCODE_UPSTREAMS.`,
      );
    default: {
      const retired = status.models.filter((model) => model.state === "retired").map(({ id }) => id);
      if (retired.length === 0) return [];
      return problem(
        "model_retired",
        `${name} no longer serves ${retired.join(", ")}.`,
        "Name current models in POLYCODE_MODELS or POLYCODE_UPSTREAMS, and check that your account there may use them.",
      );
    }
  }
}

interface Sources {
  settings: Settings;
  limiter: Limiter;
  models: Models;
  conditions: ConditionBoard;
  store: Store;
  storeInTime: Deadline;
  log: Log;
  /** Found at start-up. */
  standingProblems: Problem[];
}

export function createHealth(sources: Sources) {
  const { settings, limiter, models, conditions, store, storeInTime, log } = sources;
  const caps = settings.limits;
  let provenAt = 0;

  /** Reads always. Writes too, unless that was shown to work within `maxAgeMs`: a full disk can still be read. */
  async function checkStore(maxAgeMs: number) {
    const mustWrite = !isWithin(maxAgeMs, provenAt);
    const probe = { ...conditions.get("probe"), seenAt: Date.now() };
    const [, , today] = await Promise.all([
      mustWrite && Promise.all([limiter.rehearse(() => {}), storeInTime(() => store.saveCondition(probe))]),
      storeInTime(() => store.findInstall("")),
      conditions.read().then(() => limiter.today()),
    ]);
    if (mustWrite) provenAt = Date.now();
    return today;
  }

  async function upstreamStatus(
    upstream: UpstreamSettings,
    usedByAll: number | undefined,
  ): Promise<UpstreamStatus> {
    const now = Date.now();
    const { name, tokensPerDay: budget } = upstream;
    const each = models.textModelsOf(upstream).map((model) => {
      const state: UpstreamState = models.troubleOf(model) ?? "serving";
      const { seenAt, endsAt } = conditions.get(model.subject);
      const seen_at = state === "serving" ? null : isoTime(seenAt);
      return {
        id: model.id,
        state,
        seen_at,
        retry_after: seen_at && endsAt ? inSeconds(endsAt - now) : null,
      };
    });
    const hasOwnCount = settings.upstreams.length > 1 && usedByAll !== undefined;
    const used = hasOwnCount ? await limiter.spend(name, 0, now).catch(() => null) : (usedByAll ?? null);
    const isSpent = hasOwnCount && budget && isUsedUp(budget, used ?? 0);
    const { state, seen_at, retry_after } = isSpent
      ? ({
          state: "budget_spent",
          seen_at: isoTime(now),
          retry_after: inSeconds(startOf(DAY, now) + DAY - now),
        } as const)
      : mostHopeful(each);
    const allowance = models.allowanceOf(upstream);
    return {
      name,
      state,
      seen_at,
      retry_after,
      models: each.map(({ id, state }) => ({ id, state })),
      tokens_today: used,
      budget: budget ?? null,
      allowance: allowance < Infinity ? allowance : null,
    };
  }

  function limits(): ServiceStatus["limits"] {
    const perDay = limiter.budget();
    const perAddress = Math.min(caps.tokensPerAddress, perDay);
    return {
      turns_per_hour: Math.min(caps.turnsPerInstall, caps.turnsPerAddress),
      tokens_per_install: Math.min(caps.tokensPerInstall, perAddress, Math.floor(caps.tokensPerDay / 2)),
      tokens_per_address: perAddress,
      tokens_per_day: perDay,
      set_by: perDay < caps.tokensPerDay ? "allowance" : "budget",
      paced: settings.paced,
    };
  }

  async function survey() {
    const today = await checkStore(MINUTE).catch(() => undefined);
    const upstreams = await Promise.all(settings.upstreams.map((one) => upstreamStatus(one, today?.used)));
    const best = mostHopeful(upstreams);
    let state = today ? (new Map(STATE_OF_UPSTREAM).get(best.state) as ServiceState) : "store_failing";
    const tokens_left = state === "budget_spent" ? 0 : (today?.left ?? null);
    let retry_after = state === "budget_spent" ? best.retry_after : null;
    if (today?.closedUntil && (state === "serving" || state === "budget_spent")) {
      state = "budget_spent";
      retry_after = Math.max(retry_after ?? 0, inSeconds(today.closedUntil - Date.now()));
    }
    const status: ServiceStatus = { state, retry_after, limits: limits(), tokens_left };
    return { status, upstreams, isClosed: today?.closedUntil !== undefined };
  }

  function budgetProblem({ retry_after, limits, tokens_left }: ServiceStatus): Problem {
    const isOwn = limits.set_by === "budget";
    const more = isOwn ? "raise POLYCODE_TOKENS_PER_DAY" : "add a provider to POLYCODE_UPSTREAMS";
    return {
      kind: isOwn ? "budget_spent" : "allowance_spent",
      stops_service: true,
      what: `${isUsedUp(limits.tokens_per_day, limits.tokens_per_day - (tokens_left ?? 0)) ? "Today's tokens" : "The tokens released so far today"} are used up.`,
      remedy: `Wait ${inWords((retry_after ?? 0) * SECOND)}, or ${more}.`,
    };
  }

  async function lockedOut(): Promise<Problem[]> {
    const rows = await storeInTime(() => store.serviceUsage(Date.now() - HOUR, USAGE_PERIOD));
    const count = (codes: string[]) =>
      rows.reduce((sum, { outcome, requests }) => sum + (codes.includes(outcome) ? requests : 0), 0);
    const refused = count(LOCKING_OUT);
    if (refused === 0) return [];
    const what = `Users were locked out in the last hour: ${refused.toLocaleString("en")} of their requests met a limit on tokens or on an address.`;
    const remedy = count(["address_limit"])
      ? "If many share an address, raise POLYCODE_INSTALLS_PER_ADDRESS and POLYCODE_TURNS_PER_ADDRESS."
      : "Look at the heaviest installs. Revoke any that abuse the proxy, or raise the limits on tokens.";
    return [{ kind: "users_locked_out", stops_service: false, what, remedy }];
  }

  const isFrontUntrusted = () => {
    const { trouble, seenAt } = conditions.get("front");
    return trouble === String(settings.trustedProxies) && isWithin(DAY, seenAt);
  };

  return {
    limits,
    status: async (): Promise<ServiceStatus> => (await survey()).status,

    /** Rejects with a 503 unless this replica could admit a turn. */
    requireReady: () => checkStore(SECOND),

    noteStoreFailure(): void {
      provenAt = 0;
    },

    /** Noted under the setting's value, so that it is forgotten when the operator changes that. */
    noteUntrustedFront(): void {
      if (isFrontUntrusted()) return;
      conditions.note("front", { trouble: String(settings.trustedProxies), seenAt: Date.now() });
      log({ event: "warning", message: `${FRONT_PROBLEM.what} ${FRONT_PROBLEM.remedy}` });
    },

    async adminStatus(): Promise<AdminStatus> {
      const { status, upstreams, isClosed } = await survey();
      const noneServes = upstreams.every(({ state }) => state !== "serving");
      const problems = [
        ...(status.state === "store_failing" ? [STORE_PROBLEM] : []),
        ...settings.upstreams.flatMap((one, index) =>
          upstreamProblems(upstreams[index] as UpstreamStatus, one, noneServes),
        ),
        ...(isClosed ? [budgetProblem(status)] : []),
        ...(isFrontUntrusted() ? [FRONT_PROBLEM] : []),
        ...(await lockedOut().catch(() => [])),
        ...sources.standingProblems,
      ];
      return {
        ...status,
        problems: problems.sort((a, b) => Number(b.stops_service) - Number(a.stops_service)),
        upstreams,
      };
    },
  };
}
