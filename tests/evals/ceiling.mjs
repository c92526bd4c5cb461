// What the model can do with no agent: it is handed a QuixBugs program and its first failing case, and replies once.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const [url, prompt] = process.argv.slice(2);
const [, command, name] = /`(.*test_(\w+)\.py)`/.exec(prompt);
const path = `python_programs/${name}.py`;
const lines = spawnSync(command, { shell: true, encoding: "utf8" }).stdout.split("\n");
const failure = [/^input_data = /, /^expected = /, /^E /].flatMap(
  (pattern) => lines.find((line) => pattern.test(line)) ?? [],
);

const content =
  `This Python program has a one-line bug.\n\n\`\`\`python\n${readFileSync(path, "utf8").trim()}\n\`\`\`\n\n` +
  `It fails this case:\n${failure.join("\n")}\n\nReply with the whole corrected program in one code block, with no docstring.`;
const messages = [
  { role: "system", content: "/no_think" },
  { role: "user", content },
];
const response = await fetch(`${url}/chat/completions`, {
  method: "POST",
  body: JSON.stringify({ model: process.env.MODEL, messages }),
});
const { choices, usage } = await response.json();
const text = choices[0].message.content;
const code = /```\w*\n([\s\S]*?)```/.exec(text)?.[1];
if (code) writeFileSync(path, code);
console.log(JSON.stringify({ text, input: usage.prompt_tokens, output: usage.completion_tokens }));
