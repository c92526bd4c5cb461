import { costOf } from "../../shared/models/catalogue.ts";
import type { HttpResponse } from "../../shared/models/http.ts";
import { chatRequestSchema } from "../../shared/protocol/requests.ts";
import { HEADERS, type ModelList, PATHS, TURN_ID } from "../../shared/protocol/wire.ts";
import { ClientLeft, ProxyError } from "../errors.ts";
import type { ReplyStream } from "../platform.ts";
import type { Services } from "../services.ts";
import { noteFailure } from "../telemetry/report.ts";
import type { ChatPlan } from "../upstream/chat.ts";
import type { Exchange } from "../upstream/exchange.ts";
import { busy } from "../upstream/failures.ts";
import type { Model } from "../upstream/models.ts";
import { ReplyReader } from "../upstream/reply.ts";
import { type App, authenticate, type RequestContext, readJson } from "./context.ts";
import { admit } from "./metered.ts";

const STREAM_HEADERS = {
  "content-type": "text/event-stream; charset=utf-8",
  "cache-control": "no-cache, no-transform",
  // Without this nginx holds the stream back and delivers it in one lump.
  "x-accel-buffering": "no",
};

export function chatRoutes(app: App, services: Services): void {
  app.post(PATHS.chat, (c) => complete(c, services));

  app.get(PATHS.models, (c) =>
    c.json<ModelList>({
      object: "list",
      data: services.models.list(),
      images: services.pictures !== undefined,
    }),
  );
}

async function complete(c: RequestContext, services: Services): Promise<Response> {
  const { settings, models } = services;
  const report = c.get("report");
  const install = await authenticate(c, services);
  const turn = turnOf(c);
  const plan = await readPlan(c, services, install.id);
  const admission = await admit(c, services, install, { turn, tokens: plan.mostTokens });
  const { exchange } = admission;
  const reader = new ReplyReader(settings.upstream.key);
  let model: Model | undefined;

  function settle(failure?: ProxyError | ClientLeft): Promise<void> {
    // Unless the upstream turned the request away, it may have done work that it never reported.
    const worked = model || exchange.signal.aborted || (failure as ProxyError).code === "tool_use_failed";
    const guess = { input: plan.likelyInputTokens, output: reader.likelyOutputTokens };
    const usage = reader.usage ?? (worked ? guess : { input: 0, output: 0 });
    report.inputTokens = usage.input;
    report.outputTokens = usage.output;
    report.costUsd = costOf(usage, model?.spec.price);
    const tokens = worked && !reader.usage && failure ? plan.mostTokens : usage.input + usage.output;
    return admission.settle({ failure, answered: reader.answered, tokens });
  }

  try {
    const opened = await openInTurn(services, plan, install.id, exchange);
    model = opened.model;
    report.model = model.id;
    const headers = {
      ...admission.headers,
      [HEADERS.model]: model.id,
      [HEADERS.requestBudget]: String(models.budgetOf(model)),
    };
    if (!plan.request.stream) {
      const text = await reader.whole(opened.response);
      await settle();
      return new Response(text, { headers: { ...headers, "content-type": "application/json" } });
    }

    const stream = c.env.stream({ ...headers, ...STREAM_HEADERS });
    report.finished = relay(opened.response, reader, stream, exchange, settings.clientTimeoutMs).then(
      async (failure) => {
        if (failure) noteFailure(report, failure);
        await settle(failure);
        if (failure instanceof ProxyError) stream.write(`data: ${JSON.stringify(failure.body)}\n\n`);
        stream.end();
      },
    );
    return stream.response;
  } catch (error) {
    const failure = exchange.explain(error);
    await settle(failure);
    throw failure;
  }
}

function turnOf(c: RequestContext): string | undefined {
  const turn = c.req.header(HEADERS.turn);
  if (turn === undefined || TURN_ID.test(turn)) return turn;
  throw new ProxyError("invalid_request", "X-Polycode-Turn must be 16 to 64 of A-Z, a-z, 0-9, _ and -.");
}

async function readPlan(c: RequestContext, services: Services, install: string): Promise<ChatPlan> {
  const { maxBodyBytes: maxBytes, maxMessages } = services.settings;
  const { body, bytes } = await readJson(c, services, chatRequestSchema, { sender: install, maxBytes });
  if (body.messages.length > maxMessages) {
    throw new ProxyError("body_too_large", `The request has over ${maxMessages} messages.`);
  }
  return services.chat.plan(body, bytes);
}

/** Opens the upstream request, unless others have a better claim to a scarce upstream. */
async function openInTurn(
  { chat, fairShare }: Services,
  plan: ChatPlan,
  install: string,
  exchange: Exchange,
) {
  const waitMs = fairShare.holdBackMs(install, Date.now());
  if (waitMs > 0) throw busy("minute", waitMs);
  try {
    const opened = await chat.open(plan, install, exchange);
    fairShare.served(install, plan.likelyInputTokens);
    return opened;
  } catch (error) {
    if (error instanceof ProxyError && error.extras.scope === "minute") {
      fairShare.refused(install, error.extras.retryAfterMs ?? 0, Date.now());
    }
    throw error;
  }
}

/** Copies events as they come, no faster than the client reads. Resolves to what went wrong, if anything. */
async function relay(
  response: HttpResponse,
  reader: ReplyReader,
  stream: ReplyStream,
  exchange: Exchange,
  patienceMs: number,
): Promise<ProxyError | ClientLeft | undefined> {
  async function catchUp(caughtUp: Promise<void>) {
    const timer = setTimeout(() => {
      exchange.abort(new ClientLeft());
      stream.drop();
    }, patienceMs);
    await caughtUp;
    clearTimeout(timer);
  }

  try {
    for await (const chunk of response.body ?? []) {
      exchange.heard();
      for (const events of reader.read(chunk)) {
        const behind = stream.write(events);
        if (behind) await catchUp(behind);
      }
    }
    for (const event of reader.end()) stream.write(event);
    return undefined;
  } catch (error) {
    const failure = exchange.explain(error);
    // Clients hang up as soon as they have read the last event.
    return failure instanceof ClientLeft && reader.usage && reader.finished ? undefined : failure;
  }
}
