import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { imagesNamedIn } from "../../../cli/session/prompt-images.ts";
import { PNG } from "../../support/fake-groq.ts";
import { machine, writeFiles } from "../../support/machine.ts";
import { playedSession } from "../../support/played-session.ts";

const SHOT = "Bob's shot (2) at 9\u202fAM.PNG";

test.each([
  ["escaped", (path) => `${path.replace(/[ '()]/g, "\\$&")} what is it?`],
  ["in single quotes", (path) => `see '${path.replace("'", "'\\''")}' `],
  ["in double quotes", (path) => `see "${path}".`],
  ["bare", (path) => `/src/a.ts draws\nthis: ${path}, and again ${path}`],
  ["an address", (path) => `${pathToFileURL(path)}`],
  ["a mention, with an ordinary space", () => `看@"~/${SHOT.replace("\u202f", " ")}"。`],
  ["a relative mention", () => `(@../home/${SHOT.replaceAll(" ", "\\ ")})`],
])("a path is found when it is %s", (_how, write) => {
  const user = machine({ homeFiles: { [SHOT]: PNG } });
  const path = join(user.userHome, SHOT);
  expect(imagesNamedIn(write(path), user)).toEqual([path]);
});

test("a bare name, code, a web address, a folder and a missing file stay text", () => {
  const user = machine({ files: { "a.png": PNG, "folder.png/x": "" } });
  const path = join(user.cwd, "a.png");
  const prompt = `a.png me@a.png \`@a.png\` https:/${path} ${path}.bak @folder.png @b.png \`\`\`\n${path}`;
  expect(imagesNamedIn(prompt, user)).toEqual([]);
});

test("a mentioned image reaches the model, which gains no right to its folder", async () => {
  const user = await playedSession({ flags: { allowAll: false } });
  const path = join(user.userHome, "shot.png");
  writeFiles(user.userHome, { "shot.png": PNG });
  expect(await user.run(`what is in @${path}?`)).toMatchObject({ stop_reason: "done", warnings: [] });
  expect(user.lastRequest().messages.at(-1).content).toContain("description of image 1");
  expect((await user.calls(["describe_image", { path }]))[0]).toContain("outside the working folder");
});

test("an image that is denied, too large or not an image is reported, and not sent", async () => {
  const user = await playedSession({
    files: { "private/a.png": PNG, "large.png": Buffer.concat([PNG], 4_000_000), "text.png": "PLAIN" },
    settings: { permissions: { deny: ["read_file:private/**"] } },
    arrange({ cwd, userHome }) {
      writeFiles(userHome, { ".ssh/b.png": PNG });
      symlinkSync(join(cwd, "private/a.png"), join(userHome, "link.png"));
    },
  });
  const { warnings } = await user.run("compare @private/a.png ~/link.png ~/.ssh/b.png @large.png @text.png");
  const forbidden = expect.stringContaining("was not attached. A rule forbids reading it.");
  expect(warnings).toEqual([
    forbidden,
    forbidden,
    forbidden,
    expect.stringMatching(/^large\.png was not attached\. It is over the limit/),
    expect.stringMatching(/^text\.png was not attached\. It is not a PNG/),
  ]);
  expect(user.lastRequest().messages.at(-1).content).not.toMatch(/description of|PLAIN/);
});

test("a route with no vision is offered no describe_image, and says why an image is not sent", async () => {
  const model = "openai/gpt-oss-120b";
  const user = await playedSession({
    files: { "a.png": PNG },
    settings: { models: { [model]: { vision: false } } },
    arrange({ env }) {
      Object.assign(env, {
        OPENAI_API_KEY: env.GROQ_API_KEY,
        OPENAI_BASE_URL: `${env.GROQ_BASE_URL}/openai/v1`,
      });
    },
    flags: { provider: "openai", model },
  });
  const { warnings } = await user.run("explain @a.png");
  expect(warnings).toEqual(["a.png was not attached. This route has no model that reads images."]);
  const offered = user.lastRequest().tools.map((tool) => tool.function.name);
  expect([offered.includes("read_file"), offered.includes("describe_image")]).toEqual([true, false]);
});
