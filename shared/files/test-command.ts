// What a project's manifest says of how its tests are run.
import { stringAt, tryParseJson } from "../json.ts";

/** By the manifest whose presence is enough to tell. */
export const TEST_COMMANDS = { "Cargo.toml": "cargo test", "go.mod": "go test ./..." };

/** Such as the script that `npm init` writes. */
const ONLY_ECHOES = /^echo\b[^&;|]*(?:&& exit \d+)?$/;

/** The `test` script in the text of a `package.json`, if it runs anything. */
export function testScriptIn(packageJson: string): string | undefined {
  const script = stringAt(tryParseJson(packageJson), "scripts", "test");
  return script && !ONLY_ECHOES.test(script) ? script : undefined;
}
