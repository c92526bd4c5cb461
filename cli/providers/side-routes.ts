// The models beside the main one: for reading images, making pictures, selecting history and embedding text.

import { UsageError } from "../../shared/errors.ts";
import { isJsonObject } from "../../shared/json.ts";
import {
  ANTHROPIC_SELECTOR_MODEL,
  FREE_GROQ,
  GROQ_VISION_MODEL,
  OPENAI_IMAGE_MODEL,
} from "../../shared/models/catalogue.ts";
import { requestJson } from "../../shared/models/endpoint.ts";
import { hostedPictures } from "../../shared/models/hosted.ts";
import { type Model, ModelError, type PictureMaker } from "../../shared/models/model.ts";
import { requestPicture } from "../../shared/models/pictures.ts";
import type { Config } from "../config/config.ts";
import { serverFor } from "./endpoints.ts";
import { proxyClient } from "./proxy.ts";
import { remoteModel } from "./remote-model.ts";
import type { Route } from "./route.ts";
import { type Selection, selectIfSetUp } from "./selection.ts";

/** Images never go to another provider than the one in use. */
export function visionModel(selection: Selection, config: Config): Model | undefined {
  const { provider, address } = selection;
  if (provider === "local") return undefined;
  if (provider === "hosted") return address && proxyClient(address, config).visionModel();
  const main = remoteModel(selection, config);
  if (provider !== "groq") return main.spec.vision === false ? undefined : main;
  const model = main.spec.vision ? selection.model : GROQ_VISION_MODEL;
  const maxOutputTokens =
    config.settings.models?.[model ?? ""]?.maxOutputTokens ?? FREE_GROQ.visionOutputTokens;
  return remoteModel({ ...selection, model, limits: { maxOutputTokens } }, config);
}

export function selectorModel(selection: Selection, config: Config): Model | undefined {
  if (selection.provider !== "anthropic") return undefined;
  return remoteModel({ ...selection, model: ANTHROPIC_SELECTOR_MODEL, limits: undefined }, config);
}

/** The route in use if it draws; otherwise an OpenAI key, or else a proxy. The picture says which. */
export function pictureMaker(selection: Selection, config: Config): PictureMaker | undefined {
  const draws = selection.provider === "hosted" || (selection.provider === "openai" && !selection.address);
  const painter = draws ? selection : (selectIfSetUp("openai", config) ?? selectIfSetUp("hosted", config));
  if (!painter) return undefined;
  return async (prompt, options) => {
    if (painter.provider === "hosted" && painter.address)
      return hostedPictures(proxyClient(painter.address, config).endpoint)(prompt, options);
    const body = { model: OPENAI_IMAGE_MODEL, prompt };
    return requestPicture(serverFor(painter, config).endpoint, "/images/generations", {
      body,
      signal: options.signal,
    });
  };
}

export function embedder(selection: Selection, config: Config): NonNullable<Route["embed"]> {
  const { provider, model } = selection;
  if (!model || (provider !== "openai" && provider !== "ollama"))
    throw new UsageError('write it as "openai:MODEL" or "ollama:MODEL".');
  const { endpoint } = serverFor(selection, config);
  const path = provider === "ollama" ? "/v1/embeddings" : "/embeddings";
  return async (texts, signal) => {
    if (texts.length === 0) return [];
    const { data } = await requestJson(endpoint, path, { body: { model, input: [...texts] }, signal });
    const vectors = (Array.isArray(data) ? data : [])
      .filter(isJsonObject)
      .toSorted((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0))
      .map(({ embedding }) => embedding)
      .filter((vector): vector is number[] => Array.isArray(vector) && vector.every(Number.isFinite));
    if (vectors.length !== texts.length)
      throw new ModelError(
        "bad_request",
        `${endpoint.name} sent ${vectors.length} embeddings for ${texts.length} texts.`,
      );
    return vectors;
  };
}
