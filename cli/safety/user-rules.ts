import type { SecretSpan } from "../../shared/secrets.ts";
import type { Paths } from "../config/config.ts";
import { readConfigText } from "../config/config-file.ts";
import { homeFile } from "../config/paths.ts";
import { writePrivate } from "../system/files.ts";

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

const EXAMPLES = String.raw`# Your own safety rules. They add to the built-in ones and hold in every mode, --allow-all included.
# A pattern is a regular expression (RE2 syntax), except under paths, where it is a glob.
# A rule refuses what it matches, unless it says "action: ask". Remove the "# " to use an example.

# commands:
#   - pattern: '^terraform (apply|destroy)'
#     reason: Infrastructure changes go through CI.
#   - pattern: '^git push'
#     action: ask

# paths:
#   - pattern: '.env.production'
#   - pattern: 'migrations/**'
#     access: write
#     reason: Applied migrations never change.

# content:
#   - pattern: 'rejectUnauthorized:\s*false'
#     reason: Certificates must be checked.

# secrets:
#   - pattern: 'acme_[0-9a-f]{32}'
#     name: acme-token
`;

export async function loadUserRules(paths: Paths, persist: boolean): Promise<UserRules> {
  const path = homeFile(paths.home, "rules.yaml");
  const text = readConfigText(path);
  if (text === undefined && persist) createExamples(path);
  if (text === undefined || !/^[ \t]*[^\s#]/m.test(text)) return { commands: [], paths: [], content: [] };
  const { parseUserRules } = await import("./user-rules-parser.ts");
  return parseUserRules(path, text, paths);
}

function createExamples(path: string): void {
  try {
    writePrivate(path, EXAMPLES);
  } catch {
    // Examples are a courtesy, and no reason to stop on a read-only home.
  }
}
