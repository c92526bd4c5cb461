import type { Notify } from "../../shared/agent/events.ts";
import type { Paths } from "../config/config.ts";
import { readConfigText } from "../config/config-file.ts";
import { homeFile } from "../config/paths.ts";
import { writePrivate } from "../system/files.ts";
import type { UserRules } from "./policy.ts";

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

export async function loadUserRules(
  paths: Paths,
  persist: boolean,
  notify: Notify = () => {},
): Promise<UserRules> {
  const path = homeFile(paths.configHome, "rules.yaml");
  const text = readConfigText(path);
  if (text === undefined && persist) createExamples(path);
  if (text === undefined || !/^[ \t]*[^\s#]/m.test(text)) return { commands: [], paths: [], content: [] };
  const { parseUserRules } = await import("./user-rules-parser.ts");
  return parseUserRules(path, text, paths, notify);
}

function createExamples(path: string): void {
  try {
    writePrivate(path, EXAMPLES);
  } catch {
    // Examples are a courtesy, and no reason to stop on a read-only home.
  }
}
