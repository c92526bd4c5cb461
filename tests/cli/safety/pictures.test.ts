import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { diskWorkspace } from "../../../cli/workspace/disk.ts";
import { ModelError } from "../../../shared/models/model.ts";
import { PNG } from "../../support/fake-groq.ts";
import { guarded } from "../../support/safety.ts";
import { scriptedModel, testAgent } from "../../support/scripted-model.ts";

const JPEG = Buffer.from([0xff, 0xd8, 0xff, 0xe0]);

async function draw(settings, paint = async () => PNG) {
  const { safety, cwd } = await guarded({ settings });
  const makePicture = vi.fn(async () => ({ bytes: await paint(), madeBy: "a painter" }));
  const { run } = testAgent(scriptedModel([]), {
    guard: safety.guard,
    workspace: diskWorkspace(cwd),
    makePicture,
  });
  const result = await run("generate a cat image");
  return { ...result, files: readdirSync(cwd), drawn: makePicture.mock.calls.length };
}

test("asking for a picture is the permission to save it", async () => {
  expect(await draw({})).toMatchObject({ result: "Saved cat.png (made by a painter).", files: ["cat.png"] });
});

test.each([
  { permissions: { mode: "plan" } },
  { permissions: { deny: ["write_file"] } },
  { permissions: { deny: ["edit_file:*.png"] } },
  { permissions: { deny: ["generate_image"] } },
  { hooks: { preToolUse: [{ command: "! grep -q cat.png || exit 2", tools: ["write_file"] }] } },
])("%j stops it before it is drawn", async (settings) => {
  expect(await draw(settings)).toMatchObject({ is_error: true, denied: 1, files: [], drawn: 0 });
});

test("one that comes in another format is judged again by its real name", async () => {
  expect(await draw({}, async () => JPEG)).toMatchObject({ files: ["cat.jpg"] });
  const settings = { permissions: { deny: ["write_file:*.jpg"] } };
  expect(await draw(settings, async () => JPEG)).toMatchObject({ is_error: true, files: [] });
});

test("the service's rate limit ends the turn as one", async () => {
  const limited = () => Promise.reject(new ModelError("rate_limit", "Too many pictures."));
  expect(await draw({}, limited)).toMatchObject({ stop_reason: "rate_limited" });
});
