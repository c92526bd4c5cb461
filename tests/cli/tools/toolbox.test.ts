import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test, vi } from "vitest";
import { unknownTools } from "../../../cli/config/tool-names.ts";
import { PNG } from "../../support/fake-groq.ts";
import { testToolbox } from "../../support/toolbox.ts";

test("offers the nine tools with their documented arguments and access", async () => {
  const { tools } = await testToolbox();
  const signatures = tools.map(({ name, access, parameters: { properties, required } }) => {
    const names = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
    return `${access} ${name}(${names.join(", ")})`;
  });
  expect(signatures).toEqual([
    "execute bash(command, timeout?)",
    "read read_file(path, offset?, limit?)",
    "write write_file(path, content)",
    "write edit_file(path, old_text, new_text, replace_all?)",
    "read glob(pattern)",
    "read grep(pattern, path?)",
    "read describe_image(path, question?)",
    "network fetch_url(url)",
    "network web_search(query)",
  ]);
});

test("a rule may name any of them without a warning", async () => {
  const { tools } = await testToolbox();
  expect(unknownTools({ permissions: { deny: [...tools.map(({ name }) => name), "nonesuch"] } })).toEqual([
    "nonesuch",
  ]);
});

test("all nine cost at most 620 tokens as Chat Completions JSON", async () => {
  const { tools } = await testToolbox();
  const wire = tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  expect(countTokens(JSON.stringify(wire))).toBeLessThanOrEqual(620);
});

describe("describe_image", () => {
  const vision = { info: { maxOutputTokens: 500 } };
  const files = { "shot.jpg": PNG, "fake.png": "text", "huge.png": Buffer.concat([PNG], 3_750_001) };

  test("asks the vision model, with the type that the content has", async () => {
    const { call } = await testToolbox({ files, vision });
    const complete = vi.fn(async () => ({ text: "Red.\n" }));
    const output = await call("describe_image", { path: "shot.jpg", question: "Colour?" }, { complete });
    expect(output).toEqual({ text: "Red." });
    const images = [{ mediaType: "image/png", base64: PNG.toString("base64") }];
    expect(complete.mock.calls).toMatchObject([
      [{ messages: [{ role: "user", text: "Colour?", images }], tools: [], maxOutputTokens: 500 }, vision],
    ]);
  });

  test.each([
    ["fake.png", "not a PNG, JPEG, GIF or WebP"],
    ["huge.png", "over the limit of 3750000 bytes"],
    ["missing.png", "does not exist"],
    ["../shot.png", "outside the working folder"],
    ["shot.jpg", "no model that reads images"],
  ])("explains why it cannot send %s", async (path, message) => {
    const { call } = await testToolbox({ files });
    await expect(call("describe_image", { path })).rejects.toThrow(message);
  });
});
