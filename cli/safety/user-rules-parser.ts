import { RE2JS } from "re2js";
import { isMap, isNode, parseDocument } from "yaml";
import * as z from "zod/mini";
import type { Notify } from "../../shared/agent/events.ts";
import { messageOf, UsageError } from "../../shared/errors.ts";
import { withoutNulls } from "../../shared/json.ts";
import type { Paths } from "../config/config.ts";
import { describeIssue, faultAt, warnOfInvisible } from "../config/config-file.ts";
import { pathMatcher } from "./permission-rules.ts";
import type { TextRule, UserRule, UserRules } from "./policy.ts";

const pattern = z.string().check(z.minLength(1));
const rule = { pattern, reason: z.optional(z.string()), action: z.optional(z.enum(["deny", "ask"])) };

/** A bare string is short for a rule with only a pattern. */
function listOf<Shape extends z.core.$ZodShape>(shape: Shape) {
  const spelledOut = z.transform((entry) => (typeof entry === "string" ? { pattern: entry } : entry));
  return z.optional(z.array(z.pipe(spelledOut, z.strictObject(shape))));
}

const schema = z.strictObject({
  commands: listOf(rule),
  paths: listOf({ ...rule, access: z.optional(z.enum(["any", "write"])) }),
  content: listOf(rule),
  secrets: listOf({ pattern, name: z.optional(z.string()) }),
});

export function parseUserRules(path: string, text: string, paths: Paths, notify: Notify): UserRules {
  const document = parseDocument(text, { prettyErrors: false });
  const [syntaxError] = document.errors;
  if (syntaxError) throw faultAt(path, text, syntaxError.pos[0], `not valid YAML (${syntaxError.message}).`);

  /** At the line of the key or list item, or else of what is around it. */
  function fault(keys: readonly PropertyKey[], message: string): UsageError {
    if (keys.length === 0) return faultAt(path, text, 0, message);
    const parent = document.getIn(keys.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => String(key) === keys.at(-1))?.key
      : document.getIn(keys, true);
    return isNode(node)
      ? faultAt(path, text, node.range?.[0] ?? 0, message)
      : fault(keys.slice(0, -1), message);
  }

  /** RE2 takes time in proportion to the text, whatever the pattern. */
  function finder(section: string, index: number, source: string): TextRule["find"] {
    let expression: RE2JS;
    try {
      expression = RE2JS.compile(source, RE2JS.MULTILINE);
    } catch (error) {
      throw fault(
        [section, index, "pattern"],
        `${messageOf(error)}. RE2 has no lookahead or backreferences.`,
      );
    }
    if (expression.test(""))
      throw fault([section, index, "pattern"], "this pattern matches even an empty text.");
    return (subject) => {
      const spans = [];
      for (const matcher = expression.matcher(subject); matcher.find(); )
        spans.push({ start: matcher.start(), end: matcher.end() });
      return spans;
    };
  }

  let content: unknown;
  try {
    content = withoutNulls(document.toJS());
  } catch (error) {
    throw new UsageError(`${path}: ${messageOf(error)}`);
  }
  const { data, error } = schema.safeParse(content ?? {});
  if (error) {
    const issue = error.issues[0] as z.core.$ZodIssue;
    const keys = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    throw fault(keys, describeIssue(issue));
  }

  const patterns = Object.values(data).flatMap((entries = []) => entries.map((entry) => entry.pattern));
  warnOfInvisible(path, patterns, notify);

  const textRules = (section: "commands" | "content") =>
    data[section]?.map((entry, index) => ({
      ...outcome(entry),
      find: finder(section, index, entry.pattern),
    })) ?? [];
  const secrets = data.secrets?.map((entry, index) => ({
    kind:
      entry.name
        ?.toLowerCase()
        .match(/[a-z0-9]+/g)
        ?.join("-") ?? "secret",
    find: finder("secrets", index, entry.pattern),
  }));
  return {
    commands: textRules("commands"),
    content: textRules("content"),
    paths: (data.paths ?? []).map((entry) => ({
      ...outcome(entry),
      writeOnly: entry.access === "write",
      matches: pathMatcher(entry.pattern, paths, true),
    })),
    findSecrets: secrets?.length
      ? (subject) => secrets.flatMap(({ kind, find }) => find(subject).map((span) => ({ kind, ...span })))
      : undefined,
  };
}

function outcome({ pattern, reason, action = "deny" }: Partial<UserRule> & { pattern: string }): UserRule {
  return { action, reason: `A rule in rules.yaml applies: ${reason ?? pattern}` };
}
