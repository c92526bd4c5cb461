// The routes that reach a model: chat, and pictures.
import * as z from "zod/mini";
import { costOf } from "../../shared/models/catalogue.ts";
import type { HttpResponse } from "../../shared/models/http.ts";
import { chatRequestSchema, imageRequestSchema } from "../../shared/protocol/requests.ts";
import {
  type GeneratedImages,
  HEAD_HASH,
  HEADERS,
  type ModelList,
  PATHS,
  TURN_ID,
} from "../../shared/protocol/wire.ts";
import { ClientLeft, ProxyError } from "../errors.ts";
import { STEPS_PER_ANSWER } from "../limiter/ledger.ts";
import type { ReplyStream } from "../platform.ts";
import type { Services } from "../services.ts";
import { noteFailure } from "../telemetry/usage.ts";
import { SECOND } from "../time.ts";
import { inputTokensOf, servedByAfter } from "../upstream/chat.ts";
import type { Exchange } from "../upstream/exchange.ts";
import type { UpstreamModel } from "../upstream/models.ts";
import { eventOf, ReplyReader } from "../upstream/reply.ts";
import { type App, authenticate, type RequestContext, readJson } from "./context.ts";
import { admit } from "./metered.ts";

type Failure = ProxyError | ClientLeft;

interface Opened {
  response: HttpResponse;
  reader: ReplyReader;
}

const compiledChatRequest = z.compile(chatRequestSchema);

const STREAM_HEADERS = {
  "content-type": "text/event-stream; charset=utf-8",
  "cache-control": "no-cache, no-transform",
  // Without this nginx holds the stream back and delivers it in one lump.
  "x-accel-buffering": "no",
};

/** An event rather than a comment, since clients rightly give up on a stream of comments alone. */
const STILL_WORKING = eventOf({ object: "chat.completion.chunk", choices: [{ index: 0, delta: {} }] });

export function modelRoutes(app: App, services: Services): void {
  app.post(PATHS.chat, (c) => complete(c, services));
  app.post(PATHS.images, (c) => draw(c, services));

  app.get(PATHS.models, async (c) => {
    await services.conditions.freshen();
    return c.json<ModelList>({
      object: "list",
      data: services.models.list(),
      images: services.pictures !== undefined,
    });
  });
}

function checkedHeader(c: RequestContext, name: string, pattern: RegExp, rule: string): string | undefined {
  const value = c.req.header(name);
  if (value === undefined || pattern.test(value)) return value;
  throw new ProxyError("invalid_request", `The header ${name} must be ${rule}.`);
}

async function complete(c: RequestContext, services: Services): Promise<Response> {
  const { settings, models, limiter } = services;
  const report = c.get("report");
  const install = await authenticate(c, services);
  const turn = checkedHeader(c, HEADERS.turn, TURN_ID, "16 to 64 of A-Z, a-z, 0-9, _ and -");
  const head = checkedHeader(c, HEADERS.head, HEAD_HASH, "a SHA-256 hash in lower-case hex");
  const upload = { sender: install.id, maxBytes: settings.maxBodyBytes };
  const { body, bytes } = await readJson(c, services, compiledChatRequest, upload);
  await services.conditions.freshen();
  const plan = services.chat.plan(body, bytes);
  const tokens = { charged: plan.mostTokens, paced: plan.likelyInputTokens };
  const admission = await admit(c, services, install, { turn, topic: plan.topic, tokens });
  const { exchange, headers, servedBy } = admission;
  /** The one being tried, and then the one that answers. */
  let model = plan.candidates[0] as UpstreamModel;
  let reader: ReplyReader | undefined;

  function choose(next: UpstreamModel) {
    model = next;
    return admission.spendAt(next.upstream);
  }

  async function open(): Promise<Opened> {
    const response = await services.chat.open(plan, { install: install.id, exchange, servedBy, choose });
    reader = new ReplyReader(model.upstream.key);
    return { response, reader };
  }

  /** A turn goes on without its receipt. */
  async function addReceipt(head: string): Promise<void> {
    const receipt = await services.witness.sign(install.id, head).catch(() => undefined);
    if (receipt) headers[HEADERS.receipt] = receipt;
  }

  function headersWith(more: Record<string, string>): Record<string, string> {
    headers[HEADERS.model] = model.id;
    headers[HEADERS.requestBudget] = String(models.budgetOf(model));
    return Object.assign(headers, more);
  }

  function settle(failure?: Failure): Promise<void> {
    const answeredAt = reader?.answeredAt;
    const answered = answeredAt !== undefined;
    if (reader && failure instanceof ProxyError && !(answered && failure.extras.trouble === "down")) {
      models.noteFailure(model, failure);
    }
    // Unless the upstream turned the request away, it may have done work that it never reported.
    const isSpoilt = failure instanceof ProxyError && failure.code === "tool_use_failed";
    const worked = reader || exchange.signal.aborted || isSpoilt;
    const unsent = isSpoilt ? Math.ceil((failure.extras.failed_generation?.length ?? 0) / 4) : 0;
    const usage = reader?.usage() ?? {
      input: worked ? Math.min(inputTokensOf(plan, models.budgetOf(model)), plan.mostTokens) : 0,
      output: (reader?.events ?? 0) + unsent,
    };
    const charged = usage.input + usage.output;
    const { price } = model.spec;
    if (worked) report.model = model.id;
    report.inputTokens = usage.input;
    report.outputTokens = usage.output;
    report.costUsd = costOf(usage, price);
    report.unpricedTokens = price ? 0 : charged;
    report.firstTokenMs = answeredAt && answeredAt - report.startedAt;
    // Groq leaves cached tokens out of its allowance, so the pace does too when that is what it shares out.
    const isCacheFree = model.upstream.kind === "groq" && limiter.budget() < settings.limits.tokensPerDay;
    return admission.settle({
      failure,
      answered,
      tokens: { charged, paced: charged - (isCacheFree ? (usage.cached ?? 0) : 0) },
      steps: answered && plan.isBeyondTopic && !reader?.callsTool ? STEPS_PER_ANSWER : 1,
      servedBy: reader && servedByAfter(servedBy, model),
    });
  }

  async function streamOn(stream: ReplyStream, opening: Opened | Promise<Opened>): Promise<void> {
    exchange.onQuiet = () => stream.write(STILL_WORKING);
    const failure = await relay(opening, stream, exchange, settings.clientTimeoutMs);
    // Only a refund is worth the client's wait.
    if (failure) {
      noteFailure(report, failure);
      await settle(failure);
    }
    if (failure instanceof ProxyError) stream.write(eventOf(failure.body));
    stream.end();
    if (!failure) await settle();
  }

  try {
    const opening = open();
    if (!plan.request.stream) {
      const opened = await opening;
      const text = await opened.reader.whole(opened.response);
      if (head) await addReceipt(head);
      await settle();
      return new Response(text, { headers: headersWith({ "content-type": "application/json" }) });
    }

    // A slow upstream sends nothing before its first token, so the stream may have to begin without it.
    const opened = await new Promise<Opened | undefined>((resolve, reject) => {
      exchange.onQuiet = () => resolve(undefined);
      opening.then(resolve, reject);
    });
    if (head) await addReceipt(head);
    const stream = c.env.stream(headersWith(STREAM_HEADERS));
    report.finished = streamOn(stream, opened ?? opening);
    return stream.response;
  } catch (error) {
    const failure = exchange.explain(error);
    await settle(failure);
    throw failure;
  }
}

/** Copies events as they come, no faster than the client reads. Resolves to what went wrong, if anything. */
async function relay(
  opening: Opened | Promise<Opened>,
  stream: ReplyStream,
  exchange: Exchange,
  patienceMs: number,
): Promise<Failure | undefined> {
  let reader: ReplyReader | undefined;

  async function catchUp(caughtUp: Promise<void>) {
    const timer = setTimeout(() => {
      exchange.abort(new ClientLeft());
      stream.drop();
    }, patienceMs);
    await caughtUp;
    clearTimeout(timer);
  }

  try {
    const opened = opening instanceof Promise ? await opening : opening;
    reader = opened.reader;
    for await (const chunk of opened.response.body ?? []) {
      const before = reader.events;
      const behind = reader.pass(chunk, stream);
      if (behind) await catchUp(behind);
      // Comments alone are no sign of life.
      if (reader.events > before) exchange.heard();
    }
    reader.end(stream);
    return undefined;
  } catch (error) {
    const failure = exchange.explain(error);
    // Clients hang up as soon as they have read the last event.
    return failure instanceof ClientLeft && reader?.finished && reader.usage() ? undefined : failure;
  }
}

async function draw(c: RequestContext, services: Services): Promise<Response> {
  const { pictures, settings } = services;
  const install = await authenticate(c, services);
  if (!pictures) {
    throw new ProxyError(
      "images_unavailable",
      "This proxy makes no pictures. Its operator can set POLYCODE_IMAGE_URL, or you can add an OpenAI key: run `polycode login`.",
    );
  }
  const { body } = await readJson(c, services, imageRequestSchema, { sender: install.id });
  const cost = settings.images.tokens;
  // Pictures come from a service of their own, and use none of the upstreams' allowance.
  const tokens = {
    charged: cost,
    paced: services.limiter.budget() < settings.limits.tokensPerDay ? 0 : cost,
  };
  // Every picture is a turn of its own: one turn's name would otherwise buy many.
  const { exchange, headers, settle } = await admit(c, services, install, {
    turn: undefined,
    topic: "",
    tokens,
  });
  const { model } = pictures;
  try {
    exchange.expect(settings.images.stallMs);
    const b64_json = await pictures.draw(body.prompt, exchange.signal);
    Object.assign(c.get("report"), { model, outputTokens: cost, unpricedTokens: cost });
    await settle({ answered: true, tokens, steps: 1 });
    const reply: GeneratedImages = { created: Math.floor(Date.now() / SECOND), model, data: [{ b64_json }] };
    return c.json(reply, 200, { ...headers, [HEADERS.model]: model });
  } catch (error) {
    const failure = exchange.explain(error);
    const spent = exchange.signal.aborted ? tokens : { charged: 0, paced: 0 };
    await settle({ failure, answered: false, tokens: spent, steps: 1 });
    throw failure;
  }
}
