// The least that any Node program must do for a turn: one request, its reply printed.
require("node:http")
  .request(process.argv[2], { method: "POST" }, (reply) => reply.pipe(process.stdout))
  .end(JSON.stringify({ model: "mock-model", messages: [{ role: "user", content: "say hi" }] }));
