// The router's accuracy on the labelled prompts, and its time.
import { route } from "../../shared/intent/router.ts";
import { routed } from "../support/labelled-prompts.ts";
import { MACHINE, median } from "./report.ts";

function milliseconds(prompt) {
  const start = performance.now();
  route(prompt);
  return performance.now() - start;
}

const first = milliseconds("how do React hooks work");
const prompts = [];
for (const fixture of ["prompts.yaml", "held-out.yaml"]) {
  const results = routed(fixture);
  const wrong = results.filter(({ isRight }) => !isRight);
  console.log(`${fixture}: ${results.length - wrong.length} of ${results.length} right`);
  for (const { prompt, label, got } of wrong) console.log(`  ${label} -> ${got}: ${prompt}`);
  prompts.push(...results.map(({ prompt }) => prompt));
}

const typical = (prompt) => median(Array.from({ length: 21 }, () => milliseconds(prompt)));
const times = prompts.map(typical);
console.log(`\nA prompt: median ${median(times).toFixed(3)} ms, slowest ${Math.max(...times).toFixed(3)} ms`);
console.log(`A 1 MB paste: ${typical("make me a big ".repeat(75_000)).toFixed(3)} ms`);
console.log(`The first call in a process, which compiles the patterns: ${first.toFixed(1)} ms`);
console.log(MACHINE);
