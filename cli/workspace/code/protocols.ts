// The little that asking for errors takes of the Language Server Protocol, and of tsserver's.

import { extname } from "node:path";
import type { Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import { createMessageConnection, StreamMessageReader } from "vscode-jsonrpc/node";
import * as z from "zod/mini";
import { grammarOf } from "./parser.ts";
import type { Fault } from "./syntax-errors.ts";

/** Paths are absolute. */
export interface Checker {
  /** Has the server take this for the file's text, whatever the disk holds. */
  show(file: string, text: string): Promise<void>;
  errorsIn(file: string, text: string): Promise<Fault[]>;
}

export interface Pipes {
  stdin: Writable;
  stdout: Readable;
}

const ERROR = 1;
const CHANGED_FILE = 2;

const diagnostics = z.array(
  z.object({
    range: z.object({ start: z.object({ line: z.number() }) }),
    severity: z.nullish(z.number()),
    message: z.string(),
  }),
);
const published = z.object({ uri: z.string(), version: z.nullish(z.number()), diagnostics });
const pulled = z.object({ items: diagnostics });
const initialised = z.object({ capabilities: z.object({ diagnosticProvider: z.optional(z.unknown()) }) });

export async function lspChecker({ stdin, stdout }: Pipes, root: string): Promise<Checker> {
  const connection = createMessageConnection(stdout, stdin);
  const versions = new Map<string, number>();
  let onPublished = (_report: z.infer<typeof published>) => {};
  connection.onNotification("textDocument/publishDiagnostics", (given) =>
    onPublished(published.parse(given)),
  );
  // TypeScript would otherwise fetch the types of a JavaScript project's packages.
  const settings = {
    disableAutomaticTypeAcquisition: true,
    tsserver: { automaticTypeAcquisition: { enabled: false } },
  };
  connection.onRequest("workspace/configuration", ({ items }: { items: { section?: string }[] }) =>
    items.map(({ section = "" }) => (/script|^js\/ts$/.test(section) ? settings : {})),
  );
  connection.onRequest(() => null);
  connection.listen();

  const rootUri = pathToFileURL(root).href;
  const { capabilities } = initialised.parse(
    await connection.sendRequest("initialize", {
      // A server in the sandbox could not see this process, and would take it for dead.
      processId: null,
      rootUri,
      workspaceFolders: [{ uri: rootUri, name: "project" }],
      capabilities: {
        workspace: { configuration: true },
        textDocument: { diagnostic: {}, publishDiagnostics: { versionSupport: true } },
      },
    }),
  );
  await connection.sendNotification("initialized", {});

  async function show(file: string, text: string): Promise<void> {
    const uri = pathToFileURL(file).href;
    const version = (versions.get(file) ?? 0) + 1;
    versions.set(file, version);
    if (version > 1)
      return connection.sendNotification("textDocument/didChange", {
        textDocument: { uri, version },
        contentChanges: [{ text }],
      });
    await connection.sendNotification("workspace/didChangeWatchedFiles", {
      changes: [{ uri, type: CHANGED_FILE }],
    });
    const textDocument = { uri, version, text, languageId: languageId(file) };
    await connection.sendNotification("textDocument/didOpen", { textDocument });
  }

  async function pull(file: string, text: string) {
    await show(file, text);
    const textDocument = { uri: pathToFileURL(file).href };
    return pulled.parse(await connection.sendRequest("textDocument/diagnostic", { textDocument })).items;
  }

  function awaitPublished(file: string, text: string): Promise<z.infer<typeof diagnostics>> {
    const wanted = decodeURIComponent(pathToFileURL(file).href).toLowerCase();
    return new Promise((resolve, reject) => {
      onPublished = ({ uri, version, diagnostics }) => {
        const isCurrent = (version ?? versions.get(file)) === versions.get(file);
        if (isCurrent && decodeURIComponent(uri).toLowerCase() === wanted) resolve(diagnostics);
      };
      show(file, text).catch(reject);
    });
  }

  return {
    show,
    errorsIn: async (file, text) =>
      (await (capabilities.diagnosticProvider ? pull : awaitPublished)(file, text))
        .filter(({ severity }) => (severity ?? ERROR) === ERROR)
        .map(({ range, message }) => ({ line: range.start.line + 1, message })),
  };
}

function languageId(file: string): string {
  const ending = extname(file).slice(1).toLowerCase();
  return { tsx: "typescriptreact", jsx: "javascriptreact" }[ending] ?? grammarOf(file) ?? ending;
}

const response = z.object({ request_seq: z.number(), body: z.optional(z.unknown()) });
const scriptDiagnostics = z.array(
  z.object({ start: z.object({ line: z.number() }), text: z.string(), category: z.string() }),
);

export async function tsserverChecker({ stdin, stdout }: Pipes, root: string): Promise<Checker> {
  const waiting = new Map<number, (body: unknown) => void>();
  let seq = 0;
  // Its replies are framed as the Language Server Protocol's are, and its requests are lines.
  new StreamMessageReader(stdout).listen((message) => {
    const { data } = response.safeParse(message);
    if (!data) return;
    waiting.get(data.request_seq)?.(data.body);
    waiting.delete(data.request_seq);
  });
  const request = (command: string, given: object) =>
    new Promise((resolve) => {
      waiting.set(++seq, resolve);
      stdin.write(`${JSON.stringify({ seq, type: "request", command, arguments: given })}\n`);
    });

  async function show(file: string, fileContent: string): Promise<void> {
    await request("updateOpen", { openFiles: [{ file, fileContent, projectRootPath: root }] });
  }
  return {
    show,
    async errorsIn(file, text) {
      await show(file, text);
      const kinds = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"];
      const found = await Promise.all(kinds.map((command) => request(command, { file })));
      return scriptDiagnostics
        .parse(found.flat())
        .filter(({ category }) => category === "error")
        .map(({ start, text }) => ({ line: start.line, message: text }));
    },
  };
}
