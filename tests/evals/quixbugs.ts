// Tasks from a clone of https://github.com/jkoppel/QuixBugs: programs with a one-line bug, and their tests.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Task } from "./tasks.ts";

/** Places in the alphabetical list of the programs that have test data. The harness is tuned on the first set alone. */
export const SETS = { tuning: [0, 10], "held-out": [10, 22], rest: [22] };

/** The answers are in correct_python_programs/, which is not among these. */
const FOLDERS = ["python_programs", "python_testcases", "json_testcases"];

export function quixBugsTasks(clone: string, set: keyof typeof SETS): Task[] {
  if (!existsSync(join(clone, "json_testcases"))) throw new Error(`${clone} is not a clone of QuixBugs.`);
  const paths = FOLDERS.flatMap((folder) =>
    readdirSync(join(clone, folder))
      .filter((name) => /\.(py|json)$/.test(name))
      .map((name) => `${folder}/${name}`),
  );
  const files = Object.fromEntries(
    ["conftest.py", ...paths].map((path) => [path, readFileSync(join(clone, path), "utf8")]),
  );
  // Some of the bugs loop for ever.
  files["pytest.ini"] = "[pytest]\ntimeout = 5\n";

  const names = readdirSync(join(clone, "json_testcases")).map((file) => file.replace(/\.json$/, ""));
  return names
    .sort()
    .slice(...SETS[set])
    .map((name) => {
      const check = `python3 -m pytest -x python_testcases/test_${name}.py`;
      const { [`python_programs/${name}.py`]: _program, ...restored } = files;
      return { name, prompt: `\`${check}\` fails. Find the bug and fix it.`, files, restored, check };
    });
}
