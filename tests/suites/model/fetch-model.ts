// Downloads and converts the test model as `--local` does, into a polycode home of its own.
import { loadConfig } from "../../../cli/config/load.ts";
import { obtainWeights } from "../../../cli/providers/local/weights.ts";
import { MODEL_HOME, MODEL_REPOSITORY } from "../../support/llama-server.ts";

const env = { ...process.env, POLYCODE_HOME: MODEL_HOME };
const config = await loadConfig({ env, cwd: process.cwd(), flags: {}, notify() {} });
const onEvent = (event) => event.type === "notice" && console.error(event.text);
await obtainWeights(
  [MODEL_REPOSITORY],
  config,
  { signal: new AbortController().signal, onEvent },
  async () => {},
);
