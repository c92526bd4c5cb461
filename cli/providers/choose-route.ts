import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import type { Model, PictureMaker } from "../../shared/models/model.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { readPresets } from "./presets.ts";
import type { Offering, Selection } from "./provider.ts";
import { providerNamed } from "./registry.ts";
import { select, selectEntry, selectIfSetUp } from "./selection.ts";

/** Where a session's requests go. Nothing connects, and no SDK loads, until a model is first asked. */
export interface Route
  extends Pick<Selection, "provider" | "source">,
    Pick<Offering, "vision" | "selector" | "makePicture" | "embed"> {
  /** The chosen model, then those to fail over to, in order. */
  models: readonly [Model, ...Model[]];
  close(): Promise<void>;
}

/** Undefined when there is no way to reach a model. A choice that cannot work is a `UsageError`. */
export async function chooseRoute(config: Config, notify: Notify): Promise<Route | undefined> {
  const presets = await readPresets(config, notify);
  const selection = select(config, presets);
  if (!selection) return undefined;
  const { provider, source, address } = selection;
  const { model, vision, selector, makePicture } = await connect(selection, config);

  /** A second choice that cannot work should not stop the first. */
  const optional = async <Part extends "model" | "embed">(setting: string, entry: string, part: Part) => {
    try {
      const found = (await connect(selectEntry(entry, selection, config, presets), config))[part];
      if (!found) throw new UsageError('write it as "openai:MODEL" or "ollama:MODEL".');
      return found;
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      notify("warning", `Skipping "${oneLine(entry)}" in routing.${setting}: ${error.message}`);
      return undefined;
    }
  };

  const { failover = providerNamed(provider, source).failover ?? [], embeddingModel } =
    config.settings.routing;
  const models: [Model, ...Model[]] = [model];
  // A conversation that was meant to stay on this machine does.
  const staysHere = provider === "local";
  for (const entry of staysHere ? [] : failover) {
    const next = await optional("failover", entry, "model");
    const same = ({ info }: Model) => info.id === next?.info.id && info.limitKey === next.info.limitKey;
    if (next && !models.some(same)) models.push(next);
  }

  return {
    provider,
    source,
    models,
    vision,
    selector,
    // A server that only speaks like OpenAI may not draw like it.
    makePicture: staysHere
      ? refusePicture
      : ((provider === "openai" && address ? undefined : makePicture) ?? otherPictureMaker(config)),
    embed: embeddingModel ? await optional("embeddingModel", embeddingModel, "embed") : undefined,
    async close() {
      await Promise.all(models.map((each) => each.close?.()));
    },
  };
}

export async function connect(selection: Selection, config: Config): Promise<Offering> {
  return providerNamed(selection.provider, selection.source).connect(selection, config);
}

function refusePicture(): never {
  throw new Error(
    "The local model makes no pictures, and its prompts stay on this machine. Ask again with --provider openai, or through a proxy.",
  );
}

/** An OpenAI key, or else a proxy. The picture says which. */
function otherPictureMaker(config: Config): PictureMaker | undefined {
  const painter = selectIfSetUp("openai", config) ?? selectIfSetUp("hosted", config);
  if (!painter) return undefined;
  return async (prompt, options) => {
    const { makePicture } = await connect(painter, config);
    if (!makePicture) throw new UsageError(`${painter.provider} makes no pictures.`);
    return makePicture(prompt, options);
  };
}
