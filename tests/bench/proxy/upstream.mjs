// An instant upstream: 21 events in one burst. A prompt of "hold" gets one event a second, for ever,
// and "trickle 300" gets so many, 2 ms apart, which is about Groq's pace.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const head = { id: "chatcmpl-1", object: "chat.completion.chunk", created: 1, model: "openai/gpt-oss-120b" };
const event = (delta, finish_reason = null, more = {}) =>
  `data: ${JSON.stringify({ ...head, choices: [{ index: 0, delta, finish_reason }], ...more })}\n\n`;

const WORD = event({ content: " word" });
const usage = { prompt_tokens: 500, completion_tokens: 19, total_tokens: 519 };
const END = `${event({}, "stop", { x_groq: { usage } })}data: [DONE]\n\n`;
const REPLY = WORD.repeat(19) + END;

async function trickle(response, count) {
  for (let sent = 2; sent < count; sent++) await sleep(2, response.write(WORD));
  response.end(END);
}

const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  let body = "";
  request.on("data", (chunk) => (body += chunk));
  request.on("end", () => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    const [, count] = /"trickle (\d+)"/.exec(body) ?? [];
    if (count) return trickle(response, Number(count));
    if (!body.includes('"hold"')) return response.end(REPLY);
    response.write(WORD);
    const timer = setInterval(() => response.write(WORD), 1000);
    response.on("close", () => clearInterval(timer));
  });
});
server.listen({ host: "127.0.0.1", port: Number(process.argv[2]), backlog: 4096 }, () =>
  console.log("ready"),
);
