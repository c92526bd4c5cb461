export { mcpServerSchema, type SomeSettings as Settings } from "./settings.ts";
