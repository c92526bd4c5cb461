import { isJsonObject, tryParseJson, tryParseObject } from "../../shared/json.ts";
import { failureOf } from "../../shared/models/failures.ts";
import { type Fetch, textOf } from "../../shared/models/http.ts";
import type { WorkersAi } from "../platform.ts";
import type { Settings } from "../settings.ts";
import { postJson } from "./exchange.ts";
import { translate, upstreamError } from "./failures.ts";
import { MAX_REPLY_BYTES } from "./reply.ts";

const WORKERS_AI_MODEL = "@cf/black-forest-labs/flux-1-schnell";

interface PictureService {
  model: string;
  /** Resolves to the picture in base64. */
  draw(prompt: string, signal: AbortSignal): Promise<string>;
}

/** An image API in OpenAI's format. Clients choose no size, count or quality: those set the price. */
function imageApi(url: string, key: string | undefined, model: string, fetch: Fetch): PictureService {
  return {
    model,
    async draw(prompt, signal) {
      const response = await postJson(fetch, url, key, { model, prompt }, signal);
      if (!response.ok && response.status !== 400 && response.status !== 429) {
        await textOf(response);
        throw upstreamError("could not make the picture", `the image service answered ${response.status}`);
      }
      if (!response.ok) throw translate(await failureOf(response), response.status, key);
      const reply = tryParseJson(await textOf(response, MAX_REPLY_BYTES));
      const picture = isJsonObject(reply) && Array.isArray(reply.data) ? reply.data[0] : undefined;
      if (isJsonObject(picture) && typeof picture.b64_json === "string") return picture.b64_json;
      throw upstreamError("sent no picture", "the image service gave no b64_json");
    },
  };
}

function workersAi(ai: WorkersAi, model = WORKERS_AI_MODEL): PictureService {
  return {
    model,
    async draw(prompt, signal) {
      const response = await ai.run(model, { prompt }, { signal, returnRawResponse: true });
      const text = await textOf(response, MAX_REPLY_BYTES);
      if (!response.ok)
        throw upstreamError("could not make the picture", `Workers AI answered ${response.status}`);
      const image = tryParseObject(text)?.image;
      if (typeof image === "string") return image;
      throw upstreamError("sent no picture", "POLYCODE_IMAGE_MODEL must answer with {image}");
    },
  };
}

export function pictureService(
  { url, key, model }: Settings["images"],
  fetch: Fetch,
  ai: WorkersAi | undefined,
) {
  return url && model ? imageApi(url, key, model, fetch) : ai && workersAi(ai, model);
}
