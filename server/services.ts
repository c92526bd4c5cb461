import type { Fetch } from "../shared/models/http.ts";
import { deadlineFor } from "./deadline.ts";
import { addressNamer } from "./identity/address.ts";
import { createInstalls } from "./identity/installs.ts";
import { installTokens, TOKEN_LIFETIME } from "./identity/tokens.ts";
import type { Ledger } from "./limiter/ledger.ts";
import { createLimiter } from "./limiter/limiter.ts";
import type { Log } from "./platform.ts";
import { bodyReader } from "./request-body.ts";
import type { Settings } from "./settings.ts";
import type { Store } from "./store/store.ts";
import { Metrics } from "./telemetry/metrics.ts";
import { usageRecorder } from "./telemetry/usage.ts";
import { chatUpstream } from "./upstream/chat.ts";
import { FairShare } from "./upstream/fair-share.ts";
import { offerModels } from "./upstream/models.ts";
import { imageApi, type PictureService } from "./upstream/pictures.ts";

/** What a platform hands to the app. */
export interface Parts {
  settings: Settings;
  /** Signs install tokens. */
  secret: string;
  store: Store;
  ledger: Ledger;
  fetch: Fetch;
  log: Log;
  /** Used when the settings name no image API. */
  pictures?: PictureService;
}

/** Everything that the routes share. */
export async function createServices({ settings, secret, store, ledger, fetch, log, pictures }: Parts) {
  const storeInTime = deadlineFor("store");
  const models = offerModels(settings.upstream);
  return {
    settings,
    fetch,
    log,
    models,
    chat: chatUpstream(settings.upstream, models, log),
    pictures: imageApi(settings.images) ?? pictures,
    fairShare: new FairShare(),
    limiter: createLimiter(ledger),
    installs: createInstalls(store, storeInTime, await installTokens(secret, settings.previousSecret)),
    nameAddress: await addressNamer(secret, settings.trustedProxies),
    readBody: bodyReader(settings.clientTimeoutMs),
    usage: usageRecorder(store, log),
    metrics: new Metrics(),
    store,
    storeInTime,
    /** Rejects unless the store answers in time. */
    pingStore: () => storeInTime(() => store.findInstall("")),

    async prune(): Promise<void> {
      const now = Date.now();
      const usage = now - settings.retentionMs;
      await Promise.all([ledger.prune(now), store.prune({ usage, installs: usage - TOKEN_LIFETIME })]);
    },
  };
}

export type Services = Awaited<ReturnType<typeof createServices>>;
