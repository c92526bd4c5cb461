import { expect, onTestFinished, test } from "vitest";
import { openSession } from "../../../cli/session/open.ts";
import { fakeGroq, PNG } from "../../support/fake-groq.ts";
import { machine } from "../../support/machine.ts";

const { signal } = new AbortController();

test("an image goes to a model that sees, lasts through the log, and is kept from one that does not", async () => {
  const groq = await fakeGroq(["A dot.", "Red.", "I cannot see."]);
  const settings = JSON.stringify({ models: { "openai/gpt-oss-120b": { vision: true } } });
  const { cwd, env } = machine({ homeFiles: { ".polycode/settings.json": settings }, env: groq.env });
  const images = [{ mediaType: "image/png", base64: PNG.toString("base64") }];
  const first = await openSession({ cwd, env, flags: {} }, { onEvent() {} });
  await first.run("what is this", { signal, images });
  await first.close();

  const resumed = await openSession({ cwd, env, flags: { resume: true } }, { onEvent() {} });
  onTestFinished(() => resumed.close());
  await resumed.run("and its colour?", { signal });
  await resumed.reroute({ model: "openai/gpt-oss-20b" });
  await resumed.run("and its size?", { signal });
  expect(groq.chats.map(({ body }) => JSON.stringify(body).includes(images[0].base64))).toEqual([
    true,
    true,
    false,
  ]);
});
