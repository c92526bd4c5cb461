import { readTextBytes } from "../../shared/files/text.ts";
import { viewFile } from "../../shared/files/view.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import type { Config } from "../config/config.ts";
import type { ExtensionHost } from "../extensions/extensions.ts";
import type { Safety } from "../safety/safety.ts";
import { definitionsOf } from "../workspace/code/definitions.ts";

/** Reads the files that a prompt mentions, within the workspace, the read rules and redaction. */
export function mentionedFiles(
  config: Config,
  workspace: Workspace,
  { canRead, guard }: Pick<Safety, "canRead" | "guard">,
): Pick<ExtensionHost, "readMention" | "viewMention" | "redact"> {
  async function permitted(path: string): Promise<string> {
    const name = await workspace.resolve(path);
    if (!canRead(name)) throw new Error(`A rule forbids reading ${name}.`);
    return name;
  }
  return {
    redact: guard.redact,
    async readMention(path) {
      const name = await permitted(path);
      const bytes = await readTextBytes(workspace, name, config.settings.limits.maxFileBytes);
      return bytes && { name, text: new TextDecoder().decode(bytes) };
    },
    async viewMention(part, room) {
      const path = await permitted(part.path);
      const { maxFileBytes } = config.settings.limits;
      const limits = { maxFileBytes, maxOutputChars: Infinity, redact: guard.redact };
      const view = await viewFile({ ...part, path }, { workspace, limits, room, definitionsOf });
      return view && { ...view, name: path };
    },
  };
}
