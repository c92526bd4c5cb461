import { expect, test, vi } from "vitest";
import { renameOver } from "../../../cli/system/files.ts";

const refuse = () => {
  throw Object.assign(new Error("in use"), { code: "EPERM" });
};

test("on Windows a rename waits for the file's reader, but not for ever", () => {
  const rename = vi.fn().mockImplementationOnce(refuse).mockImplementationOnce(refuse);
  renameOver("new", "old", "win32", rename);
  expect(rename).toHaveBeenCalledTimes(3);
  expect(() => renameOver("new", "old", "win32", refuse)).toThrow("in use");
});

test("elsewhere a refusal is final", () => {
  expect(() => renameOver("new", "old", "darwin", vi.fn().mockImplementationOnce(refuse))).toThrow("in use");
});
