import { dirname, extname, relative, resolve } from "node:path";
import type { SecretSpan } from "../../shared/secrets.ts";
import type { Config } from "../config/config.ts";
import type { PermissionMode } from "../config/settings.ts";
import { isInside } from "../system/file-tree.ts";
import { type PathUse, PermissionRules } from "./permission-rules.ts";
import { findPlaces, isPrivateKeyFile, type Places, withSlashes } from "./places.ts";

export interface UserRule {
  action: "deny" | "ask";
  /** The user's reason, or else the pattern. */
  reason: string;
}

export interface TextRule extends UserRule {
  find(text: string): Omit<SecretSpan, "kind">[];
}

/** What `rules.yaml` adds to the built-in rules. */
export interface UserRules {
  commands: TextRule[];
  paths: (UserRule & { writeOnly: boolean; matches(path: string): boolean })[];
  content: TextRule[];
  findSecrets?(text: string): SecretSpan[];
}

/** Everything that a call is judged by. */
export interface Policy {
  config: Config;
  mode: PermissionMode;
  allow: PermissionRules;
  deny: PermissionRules;
  /** The rules that "always" has added and that no file holds. */
  granted: string[];
  userRules: UserRules;
  places: Places;
}

/** One thing that stands in a call's way. A call with none may run. */
export type Objection =
  | { action: "deny"; reason: string }
  /** No mode or allow rule answers this question. `unlocks` means that a yes lets a command write protected files. */
  | { action: "ask"; reason: string; unlocks?: true }
  /** Permission is missing, and `rule` would give it. */
  | { action: "permit"; rule?: string; reason?: string; flag: string };

export const EDITS_FLAG = "--permission-mode edits";

export function createPolicy(config: Config, userRules: UserRules, granted: string[] = []): Policy {
  const { mode, allow = [], deny = [], allowIn } = config.settings.permissions;
  let places: Places | undefined;
  return {
    config,
    mode,
    granted,
    userRules,
    allow: new PermissionRules("allow", config, [...allow, ...(allowIn?.[config.cwd] ?? []), ...granted]),
    deny: new PermissionRules("deny", config, deny),
    // A turn that calls no tool need not look at the disk.
    get places() {
      places ??= findPlaces(config);
      return places;
    },
  };
}

export function denial(reason: string): Objection {
  return { action: "deny", reason };
}

export function deniedBy(rule: string | undefined): Objection[] {
  return rule ? [denial(`The deny rule "${rule}" applies.`)] : [];
}

export function fromUserRule({ action, reason }: UserRule): Objection {
  return { action, reason };
}

export function keyFileObjections(path: string): Objection[] {
  return isPrivateKeyFile(path)
    ? [denial(`${path} is a private key, which a built-in rule keeps off limits.`)]
    : [];
}

/** What the built-in and the user's rules say about using an absolute path. What may not be read may not be written. */
export function pathObjections({ places, deny, userRules }: Policy, path: string, use: PathUse): Objection[] {
  if (places.isSecret(path))
    return [denial(`${path} holds secrets, which a built-in rule keeps off limits.`)];
  const writes = use === "write";
  const objections = [
    ...deniedBy(deny.forPath("read", path) ?? (writes ? deny.forPath("write", path) : undefined)),
    ...userRules.paths.filter((rule) => (writes || !rule.writeOnly) && rule.matches(path)).map(fromUserRule),
  ];
  if (writes && places.isProtected(path))
    objections.push({
      action: "ask",
      reason: `Changing ${path} can widen the agent's rights.`,
      unlocks: true,
    });
  else if (writes && places.isPersonal(path))
    objections.push({
      action: "ask",
      reason: `${path} belongs to your home folder, not to a project.`,
      unlocks: true,
    });
  return objections;
}

export function hasReadRules({ deny, userRules }: Policy): boolean {
  return deny.patternsFor("read").length > 0 || userRules.paths.some(({ writeOnly }) => !writeOnly);
}

/** Whether one of the user's rules refuses to have this path read. */
export function forbidsReading({ deny, userRules }: Policy, path: string): boolean {
  const refuses = (rule: UserRules["paths"][number]) =>
    rule.action === "deny" && !rule.writeOnly && rule.matches(path);
  return deny.forPath("read", path) !== undefined || userRules.paths.some(refuses);
}

/** Whether a search may show this file without asking anyone. */
export function isReadable(policy: Policy, path: string): boolean {
  const full = resolve(policy.config.cwd, path);
  return pathObjections(policy, full, "read").length === 0 && !isPrivateKeyFile(full);
}

/** What is missing before `tool` may write to an absolute path with its links resolved. */
export function writePermission({ config, mode, allow }: Policy, tool: string, path: string): Objection[] {
  const inside = isInside(config.cwd, path);
  if (mode === "auto" || allow.forPath("write", path)) return [];
  if (inside && (mode === "edits" || allow.forTool(tool))) return [];
  const pattern = inside ? patternBeside(relative(config.cwd, path)) : path;
  const rule = /[*?{]/.test(path) ? undefined : `${tool}:${withSlashes(pattern)}`;
  return [{ action: "permit", rule, flag: inside ? EDITS_FLAG : "--allow-all" }];
}

/** The next change is more likely to be to a file beside this one than to the same. */
function patternBeside(path: string): string {
  if (dirname(path) !== ".") return `./${dirname(path)}/**`;
  return extname(path) ? `./*${extname(path)}` : `./${path}`;
}
