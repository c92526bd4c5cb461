#!/usr/bin/env node
import { writeSync } from "node:fs";
import { version } from "../package.json";

const words = process.argv.slice(2);

// Answered before anything else is loaded, as scripts and shells ask it often.
if (words.length === 1 && words[0] === "--version") writeSync(1, `${version}\n`);
else void import("./commands/program.ts").then(({ main }) => main(words, process.env));
