import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { DEFAULT_MODELS } from "../../shared/models/catalogue.ts";
import type { Model } from "../../shared/models/model.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { readPresets } from "./presets.ts";
import { proxyClient } from "./proxy.ts";
import { remoteModel } from "./remote-model.ts";
import type { Route } from "./route.ts";
import { type Selection, select, selectEntry } from "./selection.ts";
import { embedder, pictureMaker, selectorModel, visionModel } from "./side-routes.ts";

type OpenModel = Model & { close?(): Promise<void> };

/** Undefined when there is no way to reach a model. A choice that cannot work is a `UsageError`. */
export async function chooseRoute(config: Config, notify: Notify): Promise<Route | undefined> {
  const presets = await readPresets(config, notify);
  const selection = select(config, presets);
  if (!selection) return undefined;

  /** A second choice that cannot work should not stop the first. */
  const optional = async <T>(setting: string, entry: string, open: (chosen: Selection) => T | Promise<T>) => {
    try {
      return await open(selectEntry(entry, selection, config, presets));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      notify("warning", `Skipping "${oneLine(entry)}" in routing.${setting}: ${error.message}`);
      return undefined;
    }
  };

  const models: [OpenModel, ...OpenModel[]] = [await openModel(selection, config)];
  for (const entry of failoverEntries(selection, config)) {
    const model = await optional("failover", entry, (chosen) => openModel(chosen, config));
    const same = ({ info }: Model) => info.id === model?.info.id && info.limitKey === model.info.limitKey;
    if (model && !models.some(same)) models.push(model);
  }

  const embedding = config.settings.routing?.embeddingModel;
  return {
    provider: selection.provider,
    source: selection.source,
    models,
    vision: visionModel(selection, config),
    selector: selectorModel(selection, config),
    makePicture: pictureMaker(selection, config),
    embed: embedding
      ? await optional("embeddingModel", embedding, (chosen) => embedder(chosen, config))
      : undefined,
    async close() {
      await Promise.all(models.map((model) => model.close?.()));
    },
  };
}

/** A conversation that was meant to stay on this machine does. */
function failoverEntries({ provider }: Selection, { settings }: Config): readonly string[] {
  if (provider === "local") return [];
  return settings.routing?.failover ?? (provider === "groq" ? DEFAULT_MODELS.groq : []);
}

async function openModel(selection: Selection, config: Config): Promise<OpenModel> {
  const { provider, address, model, limits } = selection;
  if (provider === "local") return (await import("./local/model.ts")).createLocalModel(config, model);
  if (provider === "hosted" && address) return proxyClient(address, config).model(model, limits);
  return remoteModel(selection, config);
}
