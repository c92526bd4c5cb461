import { onTestFinished } from "vitest";
import { createSafety } from "../../cli/safety/safety.ts";
import { createToolbox } from "../../cli/tools/registry.ts";
import { diskWorkspace } from "../../cli/workspace/disk.ts";
import { testConfig } from "./config.ts";

/** The real guard around the real tools. With `answers`, a user gives those in turn, and `asked` keeps the questions. */
export async function guarded({ answers = undefined, persist = true, ...options } = {}) {
  const user = await testConfig(options);
  const { config, notify } = user;
  const asked = [];
  const approve = async (request) => {
    asked.push(request);
    if (answers.length === 0) throw new Error(`Unscripted question about ${request.subject}`);
    return answers.shift();
  };
  const safety = await createSafety({ config, notify, persist, approve: answers && approve });
  const { guard, canRead } = safety;
  const workspace = diskWorkspace(config.cwd);
  const toolbox = createToolbox({ config, workspace, redact: guard.redact, canRead, notify });
  onTestFinished(() => toolbox.close().then(safety.close));
  const { signal } = new AbortController();

  function prepare(name, input) {
    const tool = toolbox.tools.find((each) => each.name === name);
    return { id: "call_1", name, input, ...tool.prepare(input) };
  }

  /** Judges a call and runs nothing. */
  const admit = (name, input) => guard.admitCall(prepare(name, input), signal);

  /** Judges a call, and runs it if it may run. */
  async function call(name, input) {
    const prepared = prepare(name, input);
    const admission = await guard.admitCall(prepared, signal);
    if (admission.reason) return { ...admission, text: admission.reason, isError: true };
    const output = await prepared.run({ signal, onOutput() {}, grant: admission.grant, room: 25_000 });
    const reviewed = await guard.reviewResult(
      prepared,
      { ...output, text: guard.redact(output.text) },
      signal,
    );
    return { ...admission, ...reviewed };
  }

  return {
    ...user,
    safety,
    signal,
    asked,
    admit,
    call,
    judge: async (command) => (await admit("bash", { command })).approval,
    bash: (command) => call("bash", { command }),
  };
}
