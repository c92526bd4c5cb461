#!/usr/bin/env node
import { channel } from "node:diagnostics_channel";
import { writeSync } from "node:fs";
import { version } from "../package.json";
import type { Terminal } from "./frontends/terminal.ts";

/** After a turn, V8 has compiled what such a turn needs and little else. `infra/load-compiled.ts` then stores it. */
const keepCompiledCode: Terminal["onTurnDone"] = ({ substrate, provider }) =>
  channel("polycode:turn-ended").publish(`${substrate} ${provider}`);

const words = process.argv.slice(2);

// Answered before anything else is loaded, as scripts and shells ask it often.
if (words.length === 1 && words[0] === "--version") writeSync(1, `${version}\n`);
else void import("./commands/program.ts").then(({ main }) => main(words, process.env, keepCompiledCode));
