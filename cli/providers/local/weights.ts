import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../../../shared/errors.ts";
import type { CallOptions } from "../../../shared/models/model.ts";
import type { Config } from "../../config/config.ts";
import { ifExists } from "../../system/files.ts";
import { createFetch } from "../../system/net/fetch.ts";
import { download } from "./download.ts";
import { fetchOnce } from "./fetch-once.ts";
import { listHubFiles } from "./hub.ts";

/** `owner/repository`, then perhaps a colon and a quantization or a file's name. */
const HUB_NAME = /^(\w[\w.-]*\/\w[\w.-]*)(?<!\.gguf)(?::([\w.-]+))?$/i;
/** A plain name, which cannot leave its folder, that is neither a vision add-on nor one piece of a split model. */
const WHOLE_MODEL = /^(?!mmproj)\w[\w.-]*(?<!-\d{5}-of-\d{5})\.gguf$/i;
const USUAL_QUANTIZATION = "Q4_K_M";

export interface WeightsFile {
  path: string;
  /** Downloads the file, unless it is there. */
  fetch(options: CallOptions): Promise<void>;
}

/** Works out which file a model's name means. The hub is asked only about a model that is not on the disk. */
export async function findWeights(name: string, config: Config, signal: AbortSignal): Promise<WeightsFile> {
  const onDisk = (path: string) => ({ path, fetch: async () => {} });
  const ownFile = resolve(
    config.cwd,
    name.replace(/^~(?=[/\\])/, () => config.userHome),
  );
  if (ifExists(() => statSync(ownFile))?.isFile()) return onDisk(ownFile);

  const [, repository, variant] = HUB_NAME.exec(name) ?? [];
  if (!repository)
    throw new UsageError(
      `There is no model file at ${ownFile}. Pass --model a GGUF file, or a hub name such as Qwen/Qwen3-8B-GGUF:Q4_K_M.`,
    );
  const folder = join(config.home, "models", repository);
  const kept = choose(ifExists(() => readdirSync(folder)) ?? [], variant);
  if (kept) return onDisk(join(folder, kept));

  const fetch = createFetch(config.env);
  const files = await listHubFiles(repository, config, fetch, signal);
  const chosen = choose([...files.keys()], variant) ?? "";
  const file = files.get(chosen);
  if (!file) {
    const models = [...files.keys()].filter((path) => WHOLE_MODEL.test(path));
    throw new UsageError(
      models.length === 0
        ? `${repository} has no model in a single GGUF file. Its makers may publish one as ${repository}-GGUF.`
        : `Name one of the files of ${repository}, as in ${repository}:${models[0]}. It has ${models.join(", ")}.`,
    );
  }
  const path = join(folder, chosen);
  return { path, fetch: (options) => fetchOnce(path, options, () => download(file, path, fetch, options)) };
}

function choose(files: string[], variant?: string): string | undefined {
  const models = files.filter((file) => WHOLE_MODEL.test(file));
  if (!variant && models.length === 1) return models[0];
  const ending = (variant ?? USUAL_QUANTIZATION).replace(/\.gguf$/i, "").replaceAll(".", "\\.");
  return models.find((file) => new RegExp(`(^|[-._])${ending}\\.gguf$`, "i").test(file));
}
