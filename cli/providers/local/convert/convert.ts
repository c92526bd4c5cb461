// Makes a quantized GGUF file from a checkpoint on the hub, one shard and a few rows at a time.
import { constants, existsSync, readdirSync, statSync } from "node:fs";
import { type FileHandle, open, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { messageOf, UsageError } from "../../../../shared/errors.ts";
import { tryParseJson } from "../../../../shared/json.ts";
import type { Fetch } from "../../../../shared/models/http.ts";
import type { CallOptions } from "../../../../shared/models/model.ts";
import { makeFolder, readText, writePrivate } from "../../../system/files.ts";
import { sha256 } from "../../../system/sha256.ts";
import { download, formatSize, type RemoteFile, sizeOf, withRoom } from "../download.ts";
import { type Quantization, readArchitecture } from "./architecture.ts";
import { countWeights, type GgufPlan, type PlacedTensor, planGguf, text } from "./gguf-header.ts";
import { quantize } from "./quantize.ts";
import { readSafetensors, type StoredTensor } from "./safetensors.ts";
import { readVocabulary } from "./vocabulary.ts";

/** Small enough that Ctrl-C and the terminal are attended to many times a second. */
const CHUNK_WEIGHTS = 2 ** 20;
/** Raise this when the same checkpoint comes to give other bytes, so that no half-made file is taken up. */
const CONVERTER_VERSION = 1;

export interface Checkpoint {
  repository: string;
  /** The config, tokenizer and template, by name. */
  descriptions: Map<string, RemoteFile>;
  /** The safetensors files, by name. */
  shards: Map<string, RemoteFile>;
  quantization: Quantization;
}

/** Goes on from where an earlier attempt stopped. `path` appears only once it is whole. */
export async function convert(checkpoint: Checkpoint, path: string, fetch: Fetch, options: CallOptions) {
  const { repository, descriptions, shards } = checkpoint;
  const hashes = [...descriptions.values(), ...shards.values()].map(({ hash }) => hash);
  const work = `${path}.${sha256([CONVERTER_VERSION, ...hashes].join()).slice(0, 12)}.part`;
  const fetchFile = async (name: string, file: RemoteFile, { onEvent } = options) => {
    if (!existsSync(join(work, name))) await download(file, join(work, name), fetch, { ...options, onEvent });
  };
  const refuse = async (cause: string) => {
    await rm(work, { recursive: true, force: true });
    const advice = `Pass --model a GGUF file. Its makers may publish one as ${repository}-GGUF.`;
    return new UsageError(`${repository} cannot be converted: ${cause}. ${advice}`);
  };

  makeFolder(work);
  for (const [name, file] of descriptions) await fetchFile(name, file, { ...options, onEvent() {} });
  let plan: GgufPlan;
  try {
    plan = planFor(checkpoint, work);
  } catch (error) {
    throw await refuse(messageOf(error));
  }

  const output = new Output(work, plan, `Converting ${basename(repository)}`, options);
  const left = [...shards].filter(([name]) => !output.isFinished(name));
  const room = plan.size + Math.max(0, ...left.map(([, { size }]) => size));
  const taken = readdirSync(work).reduce((sum, name) => sum + statSync(join(work, name)).size, 0);
  await withRoom({ path, size: room, taken }, async () => {
    options.onEvent({
      type: "notice",
      level: "info",
      text:
        `Converting ${repository} (${formatSize(sizeOf(shards))} to download) into a file of ${formatSize(plan.size)} ` +
        `in ${dirname(path)}. This happens once, and needs ${formatSize(room)} of disk meanwhile.`,
    });
    for (const [name, file] of left) {
      await fetchFile(name, file);
      await output.takeShard(name);
    }
  });

  const missing = plan.tensors.find(({ name }) => !output.isFinished(name));
  if (missing) throw await refuse(`its weights have no ${missing.source} that fits its config.json`);
  await output.finish(path);
  await rm(work, { recursive: true });
}

function planFor({ repository, quantization }: Checkpoint, work: string): GgufPlan {
  const json = (name: string) => tryParseJson(readText(join(work, name)) ?? "");
  const { metadata, tensors, vocabularySize } = readArchitecture(json("config.json"), quantization);
  const files = {
    tokenizer: json("tokenizer.json"),
    tokenizerConfig: json("tokenizer_config.json"),
    chatTemplate: readText(join(work, "chat_template.jinja")),
  };
  const name = text(basename(repository));
  return planGguf({ ...metadata, "general.name": name, ...readVocabulary(files, vocabularySize) }, tensors);
}

/** The file that is being made, and a list of the tensors and shards that are safely in it. */
class Output {
  readonly #path: string;
  readonly #listPath: string;
  readonly #finished: Set<string>;
  readonly #total: number;
  #done: number;

  constructor(
    private readonly work: string,
    private readonly plan: GgufPlan,
    private readonly label: string,
    private readonly options: CallOptions,
  ) {
    this.#path = join(work, "output");
    this.#listPath = join(work, "finished.txt");
    this.#finished = new Set(existsSync(this.#path) ? readText(this.#listPath)?.split("\n") : []);
    const sum = (tensors: PlacedTensor[]) => tensors.reduce((sum, tensor) => sum + countWeights(tensor), 0);
    this.#total = sum(plan.tensors);
    this.#done = sum(plan.tensors.filter(({ name }) => this.isFinished(name)));
  }

  isFinished(name: string): boolean {
    return this.#finished.has(name);
  }

  /** Converts what is wanted of a shard, then deletes it. */
  async takeShard(name: string): Promise<void> {
    const shardPath = join(this.work, name);
    await withHandle(shardPath, "r", async (shard) => {
      const stored = await readSafetensors(shard);
      for (const tensor of this.plan.tensors) {
        const source = stored.get(tensor.source);
        if (this.isFinished(tensor.name) || source?.shape.join() !== tensor.shape.join()) continue;
        await this.#write((file) => this.#writeTensor(tensor, source, file));
        this.#note(tensor.name);
      }
    });
    this.#note(name);
    await rm(shardPath);
  }

  async finish(path: string): Promise<void> {
    await this.#write(async (file) => {
      await file.truncate(this.plan.size);
      await writeAt(file, this.plan.header, 0);
    });
    await rename(this.#path, path);
  }

  async #writeTensor(tensor: PlacedTensor, source: StoredTensor, file: FileHandle): Promise<void> {
    const { shape, format, headRows, position } = tensor;
    const columns = shape.at(-1) ?? 0;
    const weights = countWeights(tensor);
    const chunk = columns * (headRows ?? Math.ceil(CHUNK_WEIGHTS / columns));
    for (let first = 0; first < weights; first += chunk) {
      this.options.signal.throwIfAborted();
      const values = await source.read(first, Math.min(chunk, weights - first));
      const packed = quantize(headRows ? interleaveHalves(values, columns) : values, format);
      await writeAt(file, packed, position + (first / format.weights) * format.bytes);
      this.#done += values.length;
      this.options.onEvent({ type: "progress", label: this.label, done: this.#done, total: this.#total });
    }
  }

  /** Flushed, so that after a power cut the list never names what the disk did not get. */
  #write(write: (file: FileHandle) => Promise<void>): Promise<void> {
    return withHandle(this.#path, constants.O_WRONLY | constants.O_CREAT, async (file) => {
      await write(file);
      await file.datasync();
    });
  }

  #note(name: string): void {
    writePrivate(this.#listPath, [...this.#finished.add(name)].join("\n"));
  }
}

async function withHandle(path: string, flags: string | number, use: (file: FileHandle) => Promise<void>) {
  const file = await open(path, flags);
  try {
    await use(file);
  } finally {
    await file.close();
  }
}

/** A disk that is filling takes part of a write with no error. */
async function writeAt(file: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; )
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
}

/** llama.cpp rotates neighbouring rows of a head together, where a checkpoint pairs the head's two halves. */
function interleaveHalves(head: Float32Array, columns: number): Float32Array {
  const rows = head.length / columns;
  const interleaved = new Float32Array(head.length);
  for (let row = 0; row < rows; row++) {
    const from = ((row % 2) * (rows / 2) + Math.floor(row / 2)) * columns;
    interleaved.set(head.subarray(from, from + columns), row * columns);
  }
  return interleaved;
}
