import { isJsonObject } from "../json.ts";
import { oneLine } from "../terminal-text.ts";
import { type Endpoint, requestJson } from "./endpoint.ts";
import { ModelError, type Picture } from "./model.ts";

/** One picture from an image API in OpenAI's format, which the proxy shares. */
export async function requestPicture(
  endpoint: Endpoint,
  path: string,
  request: Parameters<typeof requestJson>[2],
): Promise<Picture> {
  const { data, model = request.body?.model } = await requestJson(endpoint, path, request);
  const base64 = Array.isArray(data) && isJsonObject(data[0]) ? data[0].b64_json : undefined;
  if (typeof base64 !== "string" || !/^[A-Za-z0-9+/\s]+={0,2}$/.test(base64))
    throw new ModelError("bad_request", `${endpoint.name} sent no picture.`);
  const service = endpoint.name.replace(/^The /, "the ");
  return {
    bytes: Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)),
    madeBy: model ? `${oneLine(String(model))} through ${service}` : service,
  };
}
