import { isJsonObject, tryParseJson } from "../../shared/json.ts";
import { failureOf } from "../../shared/models/failures.ts";
import { textOf } from "../../shared/models/http.ts";
import type { Settings } from "../settings.ts";
import type { Exchange } from "./exchange.ts";
import { translate, upstreamError } from "./failures.ts";
import { MAX_REPLY_BYTES } from "./reply.ts";

export interface PictureService {
  model: string;
  /** Resolves to the picture in base64. */
  draw(prompt: string, exchange: Exchange): Promise<string>;
}

/** An image API in OpenAI's format, if the operator named one. Clients choose no size, count or quality: those set the price. */
export function imageApi({ url, key, model }: Settings["images"]): PictureService | undefined {
  if (!url || !model) return undefined;
  return {
    model,
    async draw(prompt, exchange) {
      const response = await exchange.post(url, key, { model, prompt });
      if (!response.ok && response.status !== 400 && response.status !== 429) {
        await textOf(response);
        throw upstreamError("could not make the picture", `the image service answered ${response.status}`);
      }
      if (!response.ok) throw translate(await failureOf(response), key);
      const reply = tryParseJson(await textOf(response, MAX_REPLY_BYTES));
      const picture = isJsonObject(reply) && Array.isArray(reply.data) ? reply.data[0] : undefined;
      if (isJsonObject(picture) && typeof picture.b64_json === "string") return picture.b64_json;
      throw upstreamError("sent no picture", "the image service gave no b64_json");
    },
  };
}
