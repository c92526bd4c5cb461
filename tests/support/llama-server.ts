// llama.cpp's server on the real model that tests/suites/model/prepare.sh makes.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../../.cache/model", import.meta.url));

export const MODEL = "SmolLM3-3B";
export const MODEL_REPOSITORY = `HuggingFaceTB/${MODEL}`;
/** A polycode home that holds the model. */
export const MODEL_HOME = join(ROOT, "home");
export const MODEL_FILE = join(MODEL_HOME, "models", MODEL_REPOSITORY, `${MODEL}-Q4_K_M.gguf`);
export const CONTEXT_TOKENS = 8192;
/** On a busy machine fewer threads are faster, as each waits for the slowest. */
export const THREADS = Number(process.env.MODEL_THREADS ?? availableParallelism());
/** A thread that spins while it waits takes the core from the one that it waits for. */
const NO_SPINNING = { OMP_WAIT_POLICY: "passive" };
/** On a CPU, plain attention is the quicker, and a reply that copies the prompt can be checked in batches. */
const FASTER =
  "--flash-attn off --spec-type ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 7";

/** Serves Chat Completions on loopback, always picking the likeliest token so that runs can be repeated. */
export async function startLlamaServer(): Promise<{ url: string; close(): void }> {
  if (!existsSync(MODEL_FILE)) throw new Error("Run tests/suites/model/prepare.sh first.");
  const flags = `--host 127.0.0.1 --port 0 --alias ${MODEL} --ctx-size ${CONTEXT_TOKENS} --parallel 1 --temp 0 --reasoning off --threads ${THREADS} ${FASTER}`;
  const server = spawn(
    join(ROOT, "source/build/bin/llama-server"),
    ["--model", MODEL_FILE, ...flags.split(" ")],
    {
      env: NO_SPINNING,
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  const close = () => void server.kill("SIGKILL");
  process.once("exit", close);
  const log: string[] = [];
  for await (const line of createInterface(server.stderr)) {
    log.push(line);
    const address = /listening on (http:\S+)/.exec(line)?.[1];
    if (!address) continue;
    server.stderr.resume();
    return { url: `${address}/v1`, close };
  }
  throw new Error(`llama-server did not start:\n${log.slice(-10).join("\n")}`);
}

/** What npm needs, in an empty home, to reach the registry that this machine uses. */
export const NPM_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) =>
    /^(PATH|NODE_EXTRA_CA_CERTS|(HTTPS?|NO)_PROXY|npm_config_(registry|cache|cafile))$/i.test(name),
  ),
);
