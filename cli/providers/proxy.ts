import type { Endpoint } from "../../shared/models/endpoint.ts";
import { hostedModel, proxyEndpoint } from "../../shared/models/hosted.ts";
import type { InstallStore } from "../../shared/models/install.ts";
import type { Model } from "../../shared/models/model.ts";
import { AUTO_MODEL } from "../../shared/protocol/wire.ts";
import type { Config, Sourced } from "../config/config.ts";
import { openInstall } from "../config/installs.ts";
import { createFetch } from "../system/net/fetch.ts";
import { baseUrlOf } from "./address.ts";
import { stallMsOf } from "./endpoints.ts";
import { servedByMemory } from "./model-memory.ts";
import type { Limits } from "./selection.ts";

const TOKEN_VARIABLE = "POLYCODE_INSTALL_TOKEN";

export interface ProxyClient {
  endpoint: Endpoint;
  model(id?: string, limits?: Limits): Model;
  /** The proxy picks its vision model by itself, but that model has a budget of its own. */
  visionModel(): Model;
}

export function proxyClient(address: Sourced, config: Config, invite?: string): ProxyClient {
  const proxyUrl = baseUrlOf(address, /(\/openai)?\/v1$/);
  const install = openInstall(config.home, proxyUrl);
  // Like a key, the user's token and invite are for the proxy that they set up, not for any --base-url.
  const secret = (name: string) => (address.source === "--base-url" ? undefined : config.secret(name));
  const token = secret(TOKEN_VARIABLE);
  const endpoint = proxyEndpoint(
    {
      proxyUrl,
      fetch: createFetch(config.env),
      store: token ? inMemory(token.value) : install,
      tokenSource: token?.source,
      invite: invite ?? secret("POLYCODE_INVITE_CODE")?.value,
    },
    stallMsOf(config),
  );

  function model(id: string, budgetName: string, limits?: Limits): Model {
    const own = config.settings.models?.[id];
    const servedBy = servedByMemory(config.home, proxyUrl, budgetName);
    return hostedModel(endpoint, {
      id,
      requestBudget: install.budget(budgetName),
      ceiling: limits?.requestBudget ?? limits?.contextWindow ?? own?.requestBudget ?? own?.contextWindow,
      maxOutputTokens: limits?.maxOutputTokens ?? own?.maxOutputTokens,
      onBudget: (tokens) => install.saveBudget(budgetName, tokens),
      servedBy: servedBy.get(),
      onServedBy: servedBy.set,
      overridesOf: (used) => config.settings.models?.[used],
    });
  }

  return {
    endpoint,
    model: (id = AUTO_MODEL, limits) => model(id, id, limits),
    visionModel: () => model(AUTO_MODEL, "vision"),
  };
}

function inMemory(given: string): InstallStore {
  let token = given;
  return {
    token: () => token,
    async replace(_stale, obtain) {
      ({ token } = await obtain());
      return token;
    },
  };
}
