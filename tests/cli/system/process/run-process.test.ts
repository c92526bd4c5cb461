import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { runProcess } from "../../../../cli/system/process/run-process.ts";
import { ended, isRunning } from "../../../support/processes.ts";

const env = { PATH: process.env.PATH };

async function run(argv, options = {}) {
  const output = { stdout: "", stderr: "" };
  const onOutput = (text, stream) => (output[stream] += text);
  const signal = new AbortController().signal;
  return {
    ...(await runProcess(argv, { cwd: tmpdir(), env, timeoutMs: 50_000, signal, onOutput, ...options })),
    ...output,
  };
}

test("gives input, and tells output from errors", async () => {
  const ending = await run(["sh", "-c", "cat; echo oops >&2; exit 3"], { input: "héllo" });
  expect(ending).toEqual({ code: 3, stdout: "héllo", stderr: "oops\n" });
});

test("a program may leave its input unread", async () => {
  expect((await run(["true"], { input: "x".repeat(2_000_000) })).code).toBe(0);
});

test("reports a signal as a shell does, and a missing program as an error", async () => {
  expect((await run(["sh", "-c", "kill -KILL $$"])).code).toBe(137);
  await expect(run(["/no/such/program"])).rejects.toThrow("ENOENT");
});

test("background children end with the program when nobody takes them over", async () => {
  await ended(Number((await run(["sh", "-c", "sleep 600 & echo $!"])).stdout));
});

test("a tree does not outlive kill -9 of its owner", async () => {
  const script = `
    import { runProcess } from ${JSON.stringify(new URL("../../../../cli/system/process/run-process.ts", import.meta.url))};
    const options = { cwd: ".", env: process.env, timeoutMs: 600000, signal: new AbortController().signal };
    runProcess(["sh", "-c", "sleep 600 & echo $!; wait"], { ...options, onOutput: (text) => console.log(text) });`;
  const owner = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", script], { env });
  onTestFinished(() => void owner.kill());
  const pid = Number(String((await once(owner.stdout, "data"))[0]));
  expect(isRunning(pid)).toBe(true);
  owner.kill("SIGKILL");
  await ended(pid);
});
