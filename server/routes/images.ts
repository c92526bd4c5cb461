import { imageRequestSchema } from "../../shared/protocol/requests.ts";
import { type GeneratedImages, HEADERS, PATHS } from "../../shared/protocol/wire.ts";
import { ProxyError } from "../errors.ts";
import type { Services } from "../services.ts";
import { SECOND } from "../time.ts";
import { type App, authenticate, readJson } from "./context.ts";
import { admit } from "./metered.ts";

export function imageRoutes(app: App, services: Services): void {
  const { pictures, settings } = services;
  const { tokens } = settings.images;

  app.post(PATHS.images, async (c) => {
    const install = await authenticate(c, services);
    if (!pictures) {
      throw new ProxyError(
        "images_unavailable",
        "This proxy makes no pictures. Its operator can set POLYCODE_IMAGE_URL, or you can add an OpenAI key: run `polycode login`.",
      );
    }
    const { body } = await readJson(c, services, imageRequestSchema, { sender: install.id });
    // Every picture is a turn of its own: one turn id would otherwise buy fifty.
    const { exchange, headers, settle } = await admit(c, services, install, { turn: undefined, tokens });
    const { model } = pictures;
    try {
      const b64_json = await pictures.draw(body.prompt, exchange);
      Object.assign(c.get("report"), { model, outputTokens: tokens });
      await settle({ answered: true, tokens });
      const created = Math.floor(Date.now() / SECOND);
      return c.json<GeneratedImages>({ created, model, data: [{ b64_json }] }, 200, {
        ...headers,
        [HEADERS.model]: model,
      });
    } catch (error) {
      const failure = exchange.explain(error);
      await settle({ failure, answered: false, tokens: exchange.signal.aborted ? tokens : 0 });
      throw failure;
    }
  });
}
