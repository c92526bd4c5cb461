import { describe, expect, test } from "vitest";
import { diskWorkspace } from "../../../../cli/workspace/disk.ts";
import { openGuard, scriptedModel, testAgent } from "../../../support/scripted-model.ts";
import { testToolbox } from "../../../support/toolbox.ts";

const FILES = {
  "README.md": "# tally\n\nAdds up a shopping basket.\n",
  "src/add.js": "function add(a, b) {\n  return a - b;\n}\nmodule.exports = { add };\n",
  "src/server.js": "const listenPort = 7431;\n",
  "test.js": 'const { add } = require("./src/add");\nrequire("node:assert").equal(add(2, 3), 5);\n',
};
const code = (expression) =>
  `It subtracts. Here it is:\n\`\`\`js\nfunction add(a, b) {\n  return ${expression};\n}\n\`\`\``;
const textOf = ({ messages }) => messages.map(({ text }) => text).join("\n");

async function setUp(script, { files = FILES, denies = [] } = {}) {
  const { tools, cwd, read } = await testToolbox({ files });
  const admitCall = async ({ name }) =>
    denies.includes(name)
      ? { approval: "denied", reason: "Not allowed." }
      : { approval: "allowed", grant: { confine: (run) => run((argv) => argv) } };
  const model = scriptedModel(script, { small: true });
  const session = testAgent(model, {
    tools,
    workspace: diskWorkspace(cwd),
    guard: { ...openGuard, admitCall },
  });
  const calls = () =>
    session.eventsOf("tool_call").map(({ name, arguments: input }) => `${name} ${Object.values(input)[0]}`);
  return { ...session, model, read, calls };
}

describe("a question", () => {
  test("about a named file is one request, with the file and no tools", async () => {
    const { run, model, calls } = await setUp(["It adds up a basket."]);
    expect((await run("read README.md and summarize it in one sentence")).stop_reason).toBe("done");
    expect(calls()).toEqual(["read_file README.md"]);
    expect(model.requests).toMatchObject([{ tools: [], system: expect.stringMatching(/\/no_think$/) }]);
    expect(textOf(model.requests[0])).toMatch(/shopping basket.*in one sentence\n\nReply with exactly one/s);
  });

  test("that names no file gets those that hold its words", async () => {
    const { run, model } = await setUp(["7431."]);
    await run("which port does the server listen on in this project?");
    expect(textOf(model.requests[0])).toContain("listenPort = 7431");
    expect(textOf(model.requests[0])).not.toContain("module.exports");
    expect(model.requests[0].tools).toEqual([]);
  });

  test("that no file matches gets the tools to look further", async () => {
    const { run, model } = await setUp(["There is none."]);
    await run("which database driver does this project load?");
    expect(model.requests[0].tools.map(({ name }) => name)).toEqual(
      expect.not.arrayContaining(["fetch_url", "web_search", "describe_image"]),
    );
    expect(model.requests[0].tools.map(({ name }) => name)).toContain("read_file");
  });

  test.each([
    ["summarize NOTES.md", [], "NOTES.md does not exist."],
    ["summarize README.md", ["read_file"], "README.md could not be read. Not allowed."],
  ])("%j gets no answer when the file cannot be read", async (prompt, denies, result) => {
    expect(await (await setUp([], { denies })).run(prompt)).toMatchObject({ stop_reason: "error", result });
  });

  test("is asked again, with the file, when the answer speaks of one that was not read", async () => {
    const { run, model } = await setUp(["src/server.js uses 80.", "7431."]);
    expect((await run("look at README.md and tell me the port")).result).toBe("7431.");
    expect(textOf(model.requests[1])).toContain("listenPort = 7431");
  });

  test("cannot end on the claim of an edit", async () => {
    const { run } = await setUp(Array(3).fill("I have updated the file."));
    expect((await run("is README.md right?")).stop_reason).toBe("unreliable_model");
  });
});

describe("a failing test", () => {
  test.each(["node test.js fails. Find the bug and fix it.", "test.js fails", "the test fails, fix it"])(
    "%j is run, traced to its source, fixed from a block of code and run again",
    async (prompt) => {
      const { run, model, read, calls } = await setUp([code("a + b")]);
      expect(await run(prompt)).toMatchObject({
        stop_reason: "done",
        result: "It subtracts.\n\nChanged src/add.js. `node test.js` passes.",
      });
      expect(read("src/add.js")).toBe(FILES["src/add.js"].replace("a - b", "a + b"));
      expect(calls().slice(-2)).toEqual(["edit_file src/add.js", "bash node test.js"]);
      expect(textOf(model.requests[0])).toMatch(/return a - b.*-1 == 5/s);
      expect(textOf(model.requests[0])).not.toContain("node:internal");
    },
  );

  test("that fails in a new way is shown again, and after three attempts all are taken back", async () => {
    const { run, model, read } = await setUp([code("a * b"), "I fixed it.", code("a * b")]);
    expect(await run("node test.js fails. Fix it.")).toMatchObject({
      stop_reason: "unreliable_model",
      result: "scripted could not make `node test.js` pass, and nothing is changed.",
    });
    expect(textOf(model.requests[1])).toContain("6 == 5");
    expect(read("src/add.js")).toBe(FILES["src/add.js"]);
  });

  test("that fails as before is asked about afresh, without the attempt", async () => {
    const { run, model, read } = await setUp([code("a - b - 0"), code("a + b")]);
    expect((await run("node test.js fails")).stop_reason).toBe("done");
    expect(model.requests[1].messages.map(({ role }) => role)).toEqual(["user", "user"]);
    expect(read("src/add.js")).toBe(FILES["src/add.js"].replace("a - b", "a + b"));
  });

  test("takes the first new code of a reply that goes on, and counts what it cost", async () => {
    const rambling = (_request, { signal, onEvent }) => {
      for (const text of [code("a - b"), "\n\nOr:\n", code("a + b"), "\n\nHowever", code("a * b")])
        if (!signal.aborted) onEvent({ type: "text_delta", text });
    };
    const { run, eventsOf } = await setUp([rambling]);
    const { stop_reason, tokens } = await run("node test.js fails");
    expect([stop_reason, tokens.input > 100, tokens.output > 30]).toEqual(["done", true, true]);
    expect(JSON.stringify(eventsOf("text_delta"))).not.toContain("However");
  });

  test("is asked about afresh when a reply talks on with no code", async () => {
    const talk = Array.from({ length: 200 }, (_, n) => `Point ${n}.`).join(" ");
    const talking = (_request, { signal, onEvent }) => {
      for (const text of talk.split(/(?= )/)) if (!signal.aborted) onEvent({ type: "text_delta", text });
    };
    const { run, eventsOf } = await setUp([talking, code("a + b")]);
    expect((await run("node test.js fails")).stop_reason).toBe("done");
    expect(JSON.stringify(eventsOf("message"))).not.toContain("Point 100");
  });

  test("is explained, and nothing is changed, when the user only asks why", async () => {
    const { run, read } = await setUp([code("a + b"), code("a + b")]);
    expect((await run("why does node test.js fail?")).stop_reason).toBe("done");
    expect(read("src/add.js")).toBe(FILES["src/add.js"]);
    expect((await run("fix it")).result).toContain("`node test.js` passes");
  });

  test("whose fix is not permitted does not end as done", async () => {
    const { run, read } = await setUp([code("a + b")], { denies: ["edit_file"] });
    expect(await run("node test.js fails")).toMatchObject({ stop_reason: "error", denied: 1 });
    expect(read("src/add.js")).toBe(FILES["src/add.js"]);
  });

  test("that may not be run is fixed all the same, and the answer says that it was not checked", async () => {
    const { run } = await setUp([code("a + b")], { denies: ["bash"] });
    expect((await run("node test.js fails")).result).toContain("Nothing was run to check it");
  });
});

test("a crash in a large file shows the function that its trace points at", async () => {
  const filler = Array.from({ length: 400 }, (_, n) => `function other${n}() {\n  return ${n};\n}\n`).join(
    "",
  );
  const files = { "src/add.js": filler + FILES["src/add.js"] };
  const { run, model, read } = await setUp([code("a + b")], { files });
  await run("It crashes:\nTypeError: no\n    at add (/home/me/app/src/add.js:1202:3)");
  expect(textOf(model.requests[0])).toContain("return a - b");
  expect(textOf(model.requests[0])).not.toContain("other");
  expect(read("src/add.js")).toBe(files["src/add.js"].replace("a - b", "a + b"));
});

test("a new function is added to the named file, and a new file is written", async () => {
  const { run, read } = await setUp(["```js\nconst half = (x) => x / 2;\n```", "```py\nprint(1)\n```"]);
  await run("add a function half to add.js");
  await run("create one.py that prints 1");
  expect(read("src/add.js")).toContain("const half = (x) => x / 2;\nmodule.exports = { add, half };");
  expect(read("one.py")).toBe("print(1)\n");
});

test("an edit that the model only describes does not end as done", async () => {
  const edit = { calls: [["edit_file", { path: "README.md", old_text: "tally", new_text: "Tally" }]] };
  const { run, model } = await setUp(["Done.", edit, "Done."]);
  expect((await run("change the title in README.md to Tally")).stop_reason).toBe("done");
  expect(textOf(model.requests[1])).toContain("No file has been changed");
});

describe("a reply that would not end", () => {
  const endless =
    (piece) =>
    (_request, { signal, onEvent }) => {
      for (let n = 0; n < 200 && !signal.aborted; n++) onEvent({ type: "text_delta", text: piece });
      return "It was not stopped.";
    };

  test("is stopped when it goes round in a circle", async () => {
    const { run, eventsOf } = await setUp([endless("It adds up a basket, and so "), "It adds."]);
    expect((await run("summarize README.md")).result).toBe("It adds.");
    expect(eventsOf("text_delta").length).toBeLessThan(20);
  });

  test("is stopped when it makes a call again, which runs once", async () => {
    const call = '<tool_call>{"name":"glob","arguments":{"pattern":"src"}}</tool_call>\n';
    const { run, calls } = await setUp([endless(call), "Two."]);
    expect((await run("search README.md and count the sources")).result).toBe("Two.");
    expect(calls().filter((line) => line === "glob src")).toHaveLength(1);
  });
});

test("code is not put into a file that the model was not allowed to read, whose text the call would log", async () => {
  const script = [{ calls: [["read_file", { path: "src/add.js" }]] }, code("a + b"), "I may not read it."];
  const { run, calls, read } = await setUp(script, { denies: ["read_file"] });
  await run("search for the bug and fix it");
  expect(calls()).toContain("read_file src/add.js");
  expect([calls().includes("edit_file src/add.js"), read("src/add.js")]).toEqual([
    false,
    FILES["src/add.js"],
  ]);
});
