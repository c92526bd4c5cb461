import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { machine } from "../support/machine.ts";
import { TASKS } from "./tasks.ts";

test.runIf(process.platform === "linux").each(TASKS)(
  "$name fails untouched and passes when solved",
  (task) => {
    const { cwd, env } = machine({ files: task.files });
    const shell = (command, ANSWER = "") =>
      spawnSync("sh", ["-c", command], { cwd, env: { ...env, ANSWER }, encoding: "utf8" });

    expect(shell(task.check, task.prompt).status).not.toBe(0);
    expect(shell(task.check, shell(task.solution).stdout)).toMatchObject({ status: 0, stderr: "" });
  },
);
