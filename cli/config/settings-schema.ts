export type { SomeSettings as Settings } from "./settings.ts";
