import { expect, test } from "vitest";
import { nativePath } from "../../../cli/safety/shell/command.ts";
import { guarded } from "../../support/safety.ts";

test("secrets are refused where macOS and Windows keep them", async () => {
  const { judge, config } = await guarded({ flags: { allowAll: true } });
  const allowed = await judge("cat ~/notes");
  const denied = await judge("cat ~/.aws/credentials");
  expect(denied).not.toEqual(allowed);
  for (const path of [
    "~/_netrc",
    "~/AppData/Roaming/gcloud/x",
    `/System/Volumes/Data${config.userHome}/.aws/x`,
  ])
    expect(await judge(`cat ${path}`), path).toEqual(denied);
});

test("a deny rule holds for a program's batch file, and for either spelling of an accent", async () => {
  const settings = { permissions: { deny: ["bash:npm publish", "read_file:caf\u00e9/**"] } };
  const files = { ".polycode/settings.json": JSON.stringify(settings) };
  const { admit } = await guarded({ flags: { allowAll: true }, files });
  expect((await admit("bash", { command: "npm.CMD publish" })).reason).toContain("npm publish");
  expect((await admit("read_file", { path: "cafe\u0301/menu" })).reason).toContain("read_file:caf");
});

test("Git Bash's drives are read as drives on Windows only", () => {
  const paths = ["/c/Users/me", "/d", "/dev/null", "c/x"];
  expect(paths.map((path) => nativePath(path, "win32"))).toEqual(["c:/Users/me", "d:/", "/dev/null", "c/x"]);
  expect(paths.map((path) => nativePath(path, "darwin"))).toEqual(paths);
});
