import { readdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { UsageError } from "../../../shared/errors.ts";
import type { CallOptions } from "../../../shared/models/model.ts";
import type { Config } from "../../config/config.ts";
import { ifExists } from "../../system/files.ts";
import { createFetch } from "../../system/net/fetch.ts";
import type { Checkpoint } from "./convert/convert.ts";
import { download, formatSize, Refusal, type RemoteFile, sizeOf } from "./download.ts";
import { fetchOnce } from "./fetch-once.ts";
import { listHubFiles } from "./hub.ts";

/** `owner/repository`, then perhaps a colon and a quantization or a file's name. */
const HUB_NAME = /^(\w[\w.-]*\/\w[\w.-]*)(?<!\.gguf)(?::([\w.-]+))?$/i;
/** A plain name, which cannot leave its folder, that is neither a vision add-on nor one piece of a split model. */
const WHOLE_MODEL = /^(?!mmproj)\w[\w.-]*(?<!-\d{5}-of-\d{5})\.gguf$/i;
const SHARD = /^model(-\d+-of-\d+)?\.safetensors$/;
const DESCRIPTION = /^(config\.json|tokenizer(_config)?\.json|chat_template\.jinja)$/;
const USUAL_QUANTIZATION = "Q4_K_M";

interface WeightsFile {
  path: string;
  downloadBytes: number;
  /** Downloads or makes the file, unless it is there. */
  fetch(options: CallOptions): Promise<void>;
}

/**
 * The file of the first of `names` that the hub does not refuse. `beforeFetch` runs once a model is known to exist,
 * and before it is downloaded.
 */
export async function obtainWeights(
  names: readonly string[],
  config: Config,
  options: CallOptions,
  beforeFetch: () => Promise<unknown>,
): Promise<{ name: string; path: string }> {
  let refusal: Refusal | undefined;
  for (const name of names) {
    try {
      const { path, downloadBytes, fetch } = await findWeights(name, config, options.signal);
      if (refusal) {
        const text = `${refusal.fact}, so ${name} is used instead (${formatSize(downloadBytes)} to download).`;
        options.onEvent({ type: "notice", level: "info", text });
      }
      await beforeFetch();
      await fetch(options);
      return { name, path };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusal = refusal ? new Refusal(`${refusal.fact}, and ${error.fact}`) : error;
    }
  }
  throw refusal;
}

/** The file that an earlier run fetched for a hub name. */
export function keptWeights(name: string, config: Config): string | undefined {
  const [, repository, variant] = HUB_NAME.exec(name) ?? [];
  if (!repository) return undefined;
  const folder = folderOf(repository, config);
  const kept = choose(ifExists(() => readdirSync(folder)) ?? [], variant);
  return kept && join(folder, kept);
}

/** Works out which file a model's name means. The hub is asked only about a model that is not on the disk. */
async function findWeights(name: string, config: Config, signal: AbortSignal): Promise<WeightsFile> {
  const ownFile = resolve(
    config.cwd,
    name.replace(/^~(?=[/\\])/, () => config.userHome),
  );
  const onDisk = ifExists(() => statSync(ownFile))?.isFile() ? ownFile : keptWeights(name, config);
  if (onDisk) return { path: onDisk, downloadBytes: 0, fetch: async () => {} };

  const [, repository, variant] = HUB_NAME.exec(name) ?? [];
  if (!repository)
    throw new UsageError(
      `There is no model file at ${ownFile}. Pass --model a GGUF file, or a hub name such as Qwen/Qwen3-8B-GGUF:Q4_K_M.`,
    );
  const fetch = createFetch(config.env);
  const files = await listHubFiles(repository, config, fetch, signal);
  const models = [...files.keys()].filter((path) => WHOLE_MODEL.test(path));
  if (models.length === 0) {
    const checkpoint = checkpointOf(repository, files, variant);
    const path = join(
      folderOf(repository, config),
      `${basename(repository)}-${checkpoint.quantization}.gguf`,
    );
    const { convert } = await import("./convert/convert.ts");
    return {
      path,
      downloadBytes: sizeOf(checkpoint.shards),
      fetch: (options) => fetchOnce(path, options, () => convert(checkpoint, path, fetch, options)),
    };
  }

  const chosen = choose(models, variant) ?? "";
  const file = files.get(chosen);
  if (!file)
    throw new UsageError(
      `Name one of the files of ${repository}, as in ${repository}:${models[0]}. It has ${models.join(", ")}.`,
    );
  const path = join(folderOf(repository, config), chosen);
  return {
    path,
    downloadBytes: file.size,
    fetch: (options) => fetchOnce(path, options, () => download(file, path, fetch, options)),
  };
}

function checkpointOf(
  repository: string,
  files: Map<string, RemoteFile>,
  variant = USUAL_QUANTIZATION,
): Checkpoint {
  const matching = (pattern: RegExp) => new Map([...files].filter(([name]) => pattern.test(name)));
  const shards = matching(SHARD);
  if (shards.size === 0 || !files.has("config.json"))
    throw new UsageError(
      `${repository} has no model in a single GGUF file. Its makers may publish one as ${repository}-GGUF.`,
    );
  const quantization = variant.toUpperCase();
  if (quantization !== "Q4_K_M" && quantization !== "Q8_0")
    throw new UsageError(`${repository} has no GGUF file, and can be converted only to Q4_K_M or Q8_0.`);
  return { repository, descriptions: matching(DESCRIPTION), shards, quantization };
}

function folderOf(repository: string, config: Config): string {
  return join(config.home, "models", repository);
}

function choose(files: string[], variant?: string): string | undefined {
  const models = files.filter((file) => WHOLE_MODEL.test(file));
  if (!variant && models.length === 1) return models[0];
  const ending = (variant ?? USUAL_QUANTIZATION).replace(/\.gguf$/i, "").replaceAll(".", "\\.");
  return models.find((file) => new RegExp(`(^|[-._])${ending}\\.gguf$`, "i").test(file));
}
