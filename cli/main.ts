#!/usr/bin/env node
import { channel } from "node:diagnostics_channel";
import { writeSync } from "node:fs";
import { version } from "../package.json";

/** After a turn, V8 has compiled what a turn needs and little else. `infra/load-compiled.cjs` then stores it. */
const keepCompiledCode = () => channel("polycode:turn-ended").publish(undefined);

const words = process.argv.slice(2);

// Answered before anything else is loaded, as scripts and shells ask it often.
if (words.length === 1 && words[0] === "--version") writeSync(1, `${version}\n`);
else void import("./commands/program.ts").then(({ main }) => main(words, process.env, keepCompiledCode));
