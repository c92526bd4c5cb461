// What a setting is, and how a table of them gives the types that the rest of the program sees.
import { isJsonObject, type Json } from "../../shared/json.ts";

/** What is needed of a zod schema. The package's types derive from the table, and must not depend on zod. */
export interface Schema<Value> {
  safeParse(given: unknown): { success: true; data: Value } | { success: false };
  options?: readonly string[];
}

export interface Flag {
  /** Its heading in the help. */
  group: "Model" | "Permissions" | "Limits" | "Options";
  /** What follows it. `n` and `seconds` are numbers, and a switch takes nothing. */
  takes?: string;
  help: string;
}

export interface Setting<Value = unknown, FlagName extends string = string> {
  schema: Schema<Value>;
  default?: Value;
  /** Its name is in camel case, as the package API has it. */
  flag?: Flag & { name: FlagName };
  /** The environment variable that sets it, for a choice among words. */
  variable?: string;
  /** Joins two layers' values. Without it, the later one wins. */
  merge?(earlier: NonNullable<Value>, later: NonNullable<Value>): Value;
  /** Whether an untrusted project may have this value, given the user's own. Without it, no value is safe. */
  isSafe?(wanted: NonNullable<Value>, own: Value): boolean;
}

type Rules<Value, FlagName extends string> = Omit<Setting<NoInfer<Value>, FlagName>, "schema">;

export function setting<Value, FlagName extends string = never>(
  schema: Schema<Value>,
  rules: Rules<Value, FlagName> & { default: NoInfer<Value> },
): Setting<Value, FlagName>;
export function setting<Value, FlagName extends string = never>(
  schema: Schema<Value>,
  rules?: Rules<Value | undefined, FlagName>,
): Setting<Value | undefined, FlagName>;
export function setting(schema: Schema<unknown>, rules?: Rules<unknown, string>): Setting {
  return { schema, ...rules };
}

export interface Table {
  [name: string]: Setting | Table;
}

export const isSetting = (entry: Setting | Table): entry is Setting => "schema" in entry;

/** With every section present, and every default filled in. */
export type ValuesOf<T> = T extends Setting<infer Value> ? Value : { [Name in keyof T]: ValuesOf<T[Name]> };

/** As one file or one command line gives them. */
export type SomeValuesOf<T> =
  T extends Setting<infer Value> ? Value : { [Name in keyof T]?: SomeValuesOf<T[Name]> };

type SettingsIn<T> = T extends Setting ? T : { [Name in keyof T]: SettingsIn<T[Name]> }[keyof T];

export type FlagsOf<T> = {
  [One in SettingsIn<T> as One extends Setting<unknown, infer Name> ? Name : never]?: ValuesOf<One>;
};

/** Every setting of a table, each with the way to its value. */
export function settingsIn(table: Table, above: string[] = []): [path: string[], setting: Setting][] {
  return Object.entries(table).flatMap(([name, entry]) =>
    isSetting(entry) ? [[[...above, name], entry]] : settingsIn(entry, [...above, name]),
  );
}

/** An object in the table's shape, holding each value that `pick` gives. */
export function fillTable<T extends Table>(
  table: T,
  pick: (setting: Setting, path: string[]) => unknown,
  above: string[] = [],
): ValuesOf<T> {
  const entries = Object.entries(table).map(([name, entry]) => {
    const path = [...above, name];
    return [name, isSetting(entry) ? pick(entry, path) : fillTable(entry, pick, path)];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** For a list that a later layer must not be able to shorten, such as denials and hooks. */
export const addUp = <Item>(earlier: Item[], later: Item[]): Item[] => [...earlier, ...later];

/** Each entry is replaced whole, so that one layer's key never goes to another layer's address. */
export const byName = <Entries extends object>(earlier: Entries, later: Entries) => ({
  ...earlier,
  ...later,
});

export function byField<Fields extends Json>(earlier: Json | undefined, later: Fields): Fields {
  if (!isJsonObject(earlier) || !isJsonObject(later)) return later;
  const merged = Object.entries(later).map(([name, value]) => [name, byField(earlier[name], value)]);
  return { ...earlier, ...Object.fromEntries(merged) };
}
