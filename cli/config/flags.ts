// The flags that shape a session. One that stands for a setting is declared with it, and the others here.
import * as z from "zod/mini";
import { UsageError } from "../../shared/errors.ts";
import { describeIssue } from "./config-file.ts";
import { type Flag, type FlagsOf, type Schema, setting, settingsIn } from "./setting.ts";
import { SETTINGS } from "./settings.ts";

const valued = <Name extends string>(name: Name, takes: string, group: Flag["group"], help: string) =>
  setting(z.string(), { flag: { name, takes, group, help } });
const toggle = <Name extends string>(name: Name, group: Flag["group"], help: string) =>
  setting(z.boolean(), { flag: { name, group, help } });

/** They are not merged into the settings, since the choice of a route must say where each part came from. */
const ROUTE_FLAGS = [
  valued(
    "provider",
    "name",
    "Model",
    "such as groq, anthropic, openai, openrouter, gemini, ollama or hosted",
  ),
  valued("model", "id", "Model", "the model; with --local, a GGUF file or a hub name"),
  valued("preset", "name", "Model", "a preset from .agents/models.json"),
  valued("baseUrl", "url", "Model", "another address for the provider"),
  valued("apiKey", "key", "Model", "the key for this run"),
  toggle("local", "Model", "run a small model on this machine"),
];

const OTHER_FLAGS = [
  toggle("allowAll", "Permissions", "allow all that the rules permit"),
  toggle("trustProject", "Permissions", "let this project's files loosen permissions and run programs"),
  toggle("allowMcp", "Permissions", "start the configured MCP servers"),
  toggle("forceBuild", "Options", "use the agent in place of a plain answer or a clarifying question"),
];

export type RouteFlags = FlagsOf<(typeof ROUTE_FLAGS)[number] | typeof SETTINGS.effort>;
export type Flags = RouteFlags & FlagsOf<typeof SETTINGS | (typeof OTHER_FLAGS)[number]>;

/** In the order of the help. */
export const FLAGS: (Flag & { name: string; schema: Schema<unknown>; default?: unknown })[] = [
  ...ROUTE_FLAGS,
  ...settingsIn(SETTINGS).map(([, one]) => one),
  ...OTHER_FLAGS,
].flatMap((one) => (one.flag ? { ...one.flag, schema: one.schema, default: one.default } : []));

/** `flags` with the route's own replaced by those of `route`, so that one which `route` lacks is dropped. */
export function withRoute<All extends Flags>(flags: All, route: RouteFlags): All {
  const replaced = ROUTE_FLAGS.flatMap(({ flag }) => (flag ? [[flag.name, route[flag.name]]] : []));
  return { ...flags, ...Object.fromEntries(replaced) };
}

/** For callers that no compiler checks. A misspelt restriction must not pass as no restriction. */
export function checkFlags(flags: unknown): Flags {
  const shape = FLAGS.map(({ name, schema }) => [name, z.optional(schema as z.ZodMiniType)]);
  const { data, error } = z.strictObject(Object.fromEntries(shape)).safeParse(flags);
  if (data) return data;
  throw new UsageError(`In the options: ${error.issues.map(describeIssue).join(" ")}`);
}
