// Inside a sandbox: joins a loopback port to a socket file for as long as a command runs.
const { spawn } = require("node:child_process");
const { connect, createServer } = require("node:net");
const { pipeline } = require("node:stream");

const [port, socket, program, ...args] = process.argv.slice(2);

createServer((client) => pipeline(client, connect(socket), client, () => {})).listen(port, "127.0.0.1", () =>
  spawn(program, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1)),
);
