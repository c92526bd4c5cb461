// MCP servers as the common clients write them down.
import * as z from "zod/mini";
import { isJsonObject, type Json, type JsonObject, valueAt } from "../../shared/json.ts";
import { describeIssue } from "./config-file.ts";
import { readJsonFile } from "./json-file.ts";
import { findPath } from "./paths.ts";

const OWN_LIST = ["mcpServers"];
/** Where a file may keep its servers. One that has none of these keys is itself the list. */
const LISTS = [OWN_LIST, ["servers"], ["mcp", "servers"], ["mcp"], ["context_servers"]];

/** A project's files of servers. The later one wins a name. */
export function mcpFilesIn(folder: string, agentsFolder: string | undefined): string[] {
  return [findPath(folder, ".mcp.json"), agentsFolder && findPath(agentsFolder, "mcp.json")].flatMap(
    (file) => file ?? [],
  );
}

/** The servers of a file as they are written, and the keys that lead to them. */
export function readMcpFile(path: string): { keys: string[]; servers: JsonObject } {
  const content = readJsonFile(path) ?? {};
  const isSettings = /settings\.json$/i.test(path);
  const found = isSettings ? OWN_LIST : LISTS.find((keys) => valueAt(content, ...keys) !== undefined);
  const list = valueAt(content, ...(found ?? [])) ?? {};
  if (!isJsonObject(list))
    throw new Error(`${path}: the servers must be an object, with one entry for each name.`);
  const { $schema, inputs, ...bare } = list;
  return found
    ? { keys: found, servers: list }
    : { keys: Object.keys(bare).length ? [] : OWN_LIST, servers: bare };
}

export function isDisabled(written: Json): boolean {
  return valueAt(written, "disabled") === true || valueAt(written, "enabled") === false;
}

/** A port or a switch is often written without quotes. */
const word = z.pipe(
  z.transform((value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value)),
  z.string(),
);
const [text, words] = [z.optional(z.string()), z.optional(z.record(z.string(), word))];
const positive = z.optional(z.number().check(z.positive()));

const serverSchema = z.object({
  command: text,
  args: z.optional(z.array(word)),
  env: words,
  cwd: text,
  url: text,
  headers: words,
  transport: text,
  timeoutMs: positive,
  /** For an authorisation server that does not register clients by itself. */
  oauth: z.optional(z.object({ clientId: text, clientSecret: text, callbackPort: positive })),
});
export type ServerSettings = z.infer<typeof serverSchema>;

/** One entry under our own names. Throws the reason why it cannot be used. */
export function serverSettings(written: Json): ServerSettings {
  if (!isJsonObject(written)) throw new Error("its entry must be an object");
  if (written.envFile) throw new Error('"envFile" is not read. Name the variables under "env"');
  const [command, ...args] = [written.command, written.args ?? []].flat();
  const { data, error } = serverSchema.safeParse({
    ...written,
    command,
    args,
    env: written.env ?? written.environment,
    url: written.url ?? written.serverUrl ?? written.httpUrl,
    transport: written.transport ?? written.type,
    oauth: written.oauth || undefined,
  });
  if (data) return data;
  throw new Error(error.issues.map(describeIssue).join(" "));
}
