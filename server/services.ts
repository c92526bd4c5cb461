import type { Fetch } from "../shared/models/http.ts";
import type { Problem } from "../shared/protocol/admin.ts";
import { deadlineFor } from "./errors.ts";
import { burstLimit } from "./gate.ts";
import { createHealth } from "./health.ts";
import { addressNamer } from "./identity/address.ts";
import { createInstalls, installTokens, TOKEN_LIFETIME } from "./identity/installs.ts";
import { createWitness } from "./identity/witness.ts";
import type { Ledger } from "./limiter/ledger.ts";
import { createLimiter } from "./limiter/limiter.ts";
import type { Log, Sha256, WorkersAi } from "./platform.ts";
import { bodyReader } from "./request-body.ts";
import type { Settings } from "./settings.ts";
import { conditionBoard } from "./store/conditions.ts";
import type { Store } from "./store/store.ts";
import { Metrics } from "./telemetry/metrics.ts";
import { usageRecorder } from "./telemetry/usage.ts";
import { chatUpstream } from "./upstream/chat.ts";
import { offerModels } from "./upstream/models.ts";
import { pictureService } from "./upstream/pictures.ts";

/** What a platform hands to the app. */
export interface Parts {
  settings: Settings;
  /** Signs install tokens, and gives the key for receipts. */
  secret: string;
  store: Store;
  ledger: Ledger;
  fetch: Fetch;
  sha256: Sha256;
  log: Log;
  ai?: WorkersAi;
  /** Found while the backends were opened. */
  problems?: Problem[];
}

/** Everything that the routes share. */
export async function createServices({
  settings,
  secret,
  store,
  ledger,
  fetch,
  sha256,
  log,
  ai,
  problems = [],
}: Parts) {
  const storeInTime = deadlineFor("store");
  const conditions = conditionBoard(store, storeInTime);
  const models = offerModels(settings, (text) => sha256(`${secret} ${text}`), conditions, log);
  const limiter = createLimiter(ledger, settings.limits, settings.paced, models.capacity);
  const common = { settings, log, store, storeInTime, conditions, models, limiter };
  const health = createHealth({ ...common, standingProblems: problems });
  return {
    ...common,
    health,
    status: health.status,
    chat: chatUpstream(settings, models, { fetch, sha256, ai }),
    pictures: pictureService(settings.images, fetch, ai),
    burst: burstLimit(settings.burstPerAddress),
    installs: createInstalls(store, storeInTime, await installTokens(secret, settings.previousSecret)),
    witness: await createWitness(secret, store, storeInTime),
    nameAddress: await addressNamer(secret, settings.trustedProxies, health.noteUntrustedFront),
    readBody: bodyReader(settings.clientTimeoutMs),
    usage: usageRecorder(store, log),
    metrics: new Metrics(),

    async prune(): Promise<void> {
      const now = Date.now();
      const usage = now - settings.retentionMs;
      await Promise.all([ledger.prune(now), store.prune({ usage, installs: usage - TOKEN_LIFETIME })]);
    },
  };
}

export type Services = Awaited<ReturnType<typeof createServices>>;
