import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { diskWorkspace } from "../../../cli/workspace/disk.ts";
import { picturePath, pictureTool } from "../../../shared/files/picture.ts";
import { PNG } from "../../support/fake-groq.ts";
import { machine } from "../../support/machine.ts";
import { memoryWorkspace } from "../../support/toolbox.ts";

async function savePicture(workspace, prompt, bytes) {
  const tool = pictureTool(workspace, async () => ({ bytes, madeBy: "a painter" }));
  const call = tool.prepare({ prompt, path: await picturePath(workspace, prompt) });
  return (await call.run({ async amend() {} })).change;
}

test.each([
  ["generate a cat image", PNG, "cat.png"],
  ["Make me a logo for a coffee shop!", Buffer.from([0xff, 0xd8, 0xff, 0xe0]), "logo-coffee-shop.jpg"],
  ["draw ../../etc/passwd", Buffer.from("RIFF\n\0\0\0WEBP"), "etc-passwd.webp"],
  ["一只猫", Buffer.from("GIF89a"), "一只猫.gif"],
  ["draw a picture", PNG, "picture.png"],
  ["draw a con", PNG, "picture.png"],
  ["x".repeat(1000), PNG, `${"x".repeat(48)}.png`],
])("names the picture for %.40j by its subject and its content", async (prompt, bytes, path) => {
  const { files, workspace } = memoryWorkspace();
  expect(await savePicture(workspace, prompt, bytes)).toMatchObject({ path, before: null });
  expect(files.get(path)).toEqual(bytes);
});

test("passes over a file, a folder and a link of the same name", async () => {
  const { cwd, read } = machine({ files: { "cat.png": "mine" } });
  mkdirSync(join(cwd, "cat-2.png"));
  symlinkSync("nowhere", join(cwd, "cat-3.png"));
  await savePicture(diskWorkspace(cwd), "a cat", PNG);
  expect(readdirSync(cwd).sort()).toEqual(["cat-2.png", "cat-3.png", "cat-4.png", "cat.png"]);
  expect(read("cat.png")).toBe("mine");
});

test("saves nothing that is not a picture", async () => {
  await expect(savePicture(memoryWorkspace().workspace, "cat", Buffer.from("<html>"))).rejects.toThrow(
    "not a PNG",
  );
});
