import { hostedModel, hostedPictures, proxyEndpoint } from "../../shared/models/hosted.ts";
import type { InstallStore } from "../../shared/models/install.ts";
import { AUTO_MODEL, PATHS } from "../../shared/protocol/wire.ts";
import type { Config, Sourced } from "../config/config.ts";
import { openInstall } from "../config/installs.ts";
import { createFetch } from "../system/net/fetch.ts";
import { BUILT_IN_PROXY_URL } from "./built-in-proxy.ts";
import { servingMemory } from "./model-memory.ts";
import { given, type Provider, type Selection } from "./provider.ts";
import { baseUrlOf, chosenEffort, listModels } from "./server.ts";

/** A polycode proxy. */
export const hosted: Provider = {
  name: "hosted",
  addressVariable: "POLYCODE_PROXY_URL",
  address: {
    standing: ({ settings, sourceOf }) =>
      given(settings.proxyUrl, `proxyUrl in ${sourceOf("proxyUrl")}`) ??
      given(BUILT_IN_PROXY_URL, "the address built into this release"),
    missing: "a proxy, and none is set. Set POLYCODE_PROXY_URL, or run: polycode login --proxy URL",
  },
  connect: ({ address = { value: "", source: "settings" }, ...choice }, config) =>
    connectToProxy(address, config, choice),
};

export function connectToProxy(
  address: Sourced,
  config: Config,
  choice: Pick<Selection, "model" | "overrides"> & { invite?: string } = {},
) {
  const { models, routing } = config.settings;
  const proxyUrl = baseUrlOf(address, /(\/openai)?\/v1$/);
  // Like a key, the user's token and invite are for the proxy that they set up, not for any that a flag names.
  const secret = (name: string) =>
    ["--base-url", "--ask-proxy"].includes(address.source) ? undefined : config.secret(name);
  const token = secret("POLYCODE_INSTALL_TOKEN");
  const store = token ? inMemory(token.value) : openInstall(config.configHome, proxyUrl);
  const endpoint = proxyEndpoint(
    {
      proxyUrl,
      fetch: createFetch(config.env),
      store,
      tokenSource: token?.source,
      invite: choice.invite ?? secret("POLYCODE_INVITE_CODE")?.value,
    },
    routing.stallTimeout && routing.stallTimeout * 1000,
  );

  const { model: chosen = AUTO_MODEL, overrides: preset } = choice;
  const model = (id: string, rememberedAs: string, overrides = models?.[id]) =>
    hostedModel(endpoint, {
      id,
      overrides,
      effort: rememberedAs === id ? chosenEffort(id, {}, config) : undefined,
      catalogue: models,
      memory: servingMemory(config.cacheHome, proxyUrl, rememberedAs),
    });
  return {
    endpoint,
    hasToken: () => store.token() !== undefined,
    model: model(chosen, chosen, { ...models?.[chosen], ...preset }),
    // The proxy picks its vision model by itself, but that model has a budget of its own.
    vision: model(AUTO_MODEL, "vision"),
    makePicture: hostedPictures(endpoint),
    listModels: (signal: AbortSignal) => listModels(endpoint, PATHS.models, signal),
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
