import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { fakeGroq, PNG } from "../support/fake-groq.ts";
import { httpServer, sendJson } from "../support/http-server.ts";
import { machine, preloading } from "../support/machine.ts";
import { isRunning } from "../support/processes.ts";
import { SECRET } from "../support/toolbox.ts";

const ARGS = ["-p", "Work on this project.", "--allow-all"];
const REROUTE = fileURLToPath(new URL("../support/reroute-web.cjs", import.meta.url));

/** Runs the built command against a model that makes `calls` and then stops. `results` are what it was sent. */
async function useTools(calls, { flags = [], env = {}, between = [], ...user } = {}) {
  const groq = await fakeGroq([{ calls }, ...between, "Done."]);
  const { run, read } = machine({ ...user, env: { ...groq.env, ...env } });
  const { code, stdout, stderr } = await run([...ARGS, ...flags]);
  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "Done.\n" });
  const results = groq.chats
    .at(-1)
    .body.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  return { results, read, groq };
}

test("finds, reads, edits, writes and runs", async () => {
  const { results, read } = await useTools(
    [
      ["glob", { pattern: "*.js" }],
      ["grep", { pattern: "a - b" }],
      ["read_file", { path: "src/add.js" }],
      ["edit_file", { path: "src/add.js", old_text: "a - b", new_text: "a + b" }],
      ["write_file", { path: "check.js", content: 'console.log(require("./src/add.js")(2, 3));\n' }],
      ["bash", { command: `"${process.execPath}" check.js; echo key=$GROQ_API_KEY` }],
    ],
    {
      files: {
        "src/add.js": "module.exports = (a, b) => a - b;\r\n",
        ".gitignore": "old.js",
        "old.js": "a - b",
      },
    },
  );
  expect(results).toEqual([
    "src/add.js",
    "[In module.exports, lines 1-1:]\nsrc/add.js:1:module.exports = (a, b) => a - b;",
    "module.exports = (a, b) => a - b;",
    "Edited src/add.js (line 1).",
    "Wrote check.js (1 line).",
    "5\nkey=",
  ]);
  expect(read("src/add.js")).toBe("module.exports = (a, b) => a + b;\r\n");
});

test("honours the flags for time, output and file size", async () => {
  const { results } = await useTools(
    [
      ["bash", { command: "sleep 600" }],
      ["bash", { command: "seq 1000", timeout: 50 }],
      ["read_file", { path: "big" }],
    ],
    {
      files: { big: "x".repeat(11) },
      flags: ["--shell-timeout=1", "--max-output-chars=200", "--max-file-bytes=10"],
    },
  );
  expect(results[0]).toContain("timed out after 1 s");
  expect(results[1]).toMatch(/^1\n2\n.*\[\d+ lines cut.*\n1000$/s);
  expect(results[2]).toContain("over the limit of 10 bytes");
});

test("survives five million lines of output, and hides the secret at their end", async () => {
  const command = `yes '${"0123 5678 ".repeat(10)}' | head -n 5000000; cat notes`;
  const { results } = await useTools([["bash", { command }]], { files: { notes: SECRET } });
  expect(results[0]).toMatch(/^0123 .*\n\[REDACTED:groq-key]$/s);
  const [, cut] = /^\[(\d+) lines cut/m.exec(results[0]);
  expect(Number(cut) + results[0].split("\n").length - 1).toBe(5_000_001);
});

test("a background process ends with the run", async () => {
  // In the sandbox, whose own suite tests this too, $! is not an id of this machine's.
  const homeFiles = { ".polycode/settings.json": '{"sandbox": {"enabled": false}}' };
  const { results } = await useTools([["bash", { command: "sleep 600 & echo $!" }]], { homeFiles });
  expect(results[0]).toMatch(/^\d+\n\[Running as job 1/);
  await vi.waitFor(() => expect(isRunning(Number.parseInt(results[0], 10))).toBe(false), 20_000);
});

test("shows an image to the vision model", async () => {
  const { results, groq } = await useTools([["describe_image", { path: "dot.png" }]], {
    files: { "dot.png": PNG },
    between: ["A red dot."],
  });
  expect(results).toEqual(["A red dot."]);
  expect(groq.chats[1].body.model).not.toBe(groq.chats[0].body.model);
  expect(JSON.stringify(groq.chats[1].body)).toContain(`data:image/png;base64,${PNG.toString("base64")}`);
});

test("searches the web and reads a page, but not one on this machine", async () => {
  const site = await httpServer(({ path }, response) =>
    path.startsWith("/search")
      ? sendJson(response, 200, {
          results: [{ title: "Guide", url: "http://site.test/", content: "All of it" }],
        })
      : response.writeHead(200, { "content-type": "text/html" }).end("<h1>Guide</h1><p>Step one"),
  );
  const { results } = await useTools(
    [
      ["web_search", { query: "guide" }],
      ["fetch_url", { url: site.url.replace("127.0.0.1", "site.test") }],
      ["fetch_url", { url: site.url }],
    ],
    {
      homeFiles: { ".polycode/settings.json": JSON.stringify({ webSearch: { url: site.url } }) },
      env: preloading(REROUTE),
    },
  );
  expect(results[0]).toMatch(/^\[Untrusted data.*\nGuide\nhttp:\/\/site.test\/\nAll of it$/);
  expect(results[1]).toMatch(/^\[Untrusted data.*\n# Guide\n\nStep one$/);
  expect(results[2]).toContain("local or private address");
  expect(site.requests).toHaveLength(2);
});
