// The binary's entry. Before the local engine loads its addon, it tries it in a fork of the runtime, and here the
// runtime is polycode itself. Run as plain Bun, that fork would load the folder's .env and bunfig.toml.
const script = process.argv[2];
if (process.send && script?.endsWith("testBindingBinary.js")) import(script);
else import("../../cli/main.ts");
