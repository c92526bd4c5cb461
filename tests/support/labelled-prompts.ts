import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { route } from "../../shared/intent/router.ts";

/** Each prompt of a fixture with its label and what the router makes of it, both as a substrate or a subtype. */
export function routed(fixture: string) {
  const labels = parse(readFileSync(new URL(`../shared/intent/fixtures/${fixture}`, import.meta.url), "utf8"));
  return Object.entries<string[]>(labels).flatMap(([label, prompts]) =>
    prompts.map((prompt) => {
      const { substrate, subtype = substrate } = route(prompt);
      return {
        prompt,
        label,
        substrate,
        got: subtype,
        isRight: subtype === (label === "project" ? "agent" : label),
      };
    }),
  );
}
