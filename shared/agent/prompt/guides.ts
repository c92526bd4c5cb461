import type { CheckedCall } from "../dialects/repair.ts";
import type { Attachment } from "../events.ts";
import type { Scope } from "../scope.ts";
import { cutOutput } from "./cut.ts";

/** The instruction files of the folders around a path, which the system prompt does not hold. */
export type GuidesFor = (path: string) => Promise<Attachment[]>;

/** Tells the model the guides of the files that these calls touched, unless it still has them before it. */
export async function tellGuides(
  calls: readonly CheckedCall[],
  guidesFor: GuidesFor,
  scope: Scope,
  room: number,
): Promise<void> {
  const effects = calls.flatMap((call) => ("prepared" in call ? call.prepared.effects : []));
  const guides = await Promise.all(effects.map((effect) => ("path" in effect ? guidesFor(effect.path) : [])));
  for (const { name, text } of guides.flat()) {
    const title = `Instructions from ${name}, for the files below it:\n`;
    const isInView = scope.conversation.window.some(
      ({ prompt, steps }) =>
        prompt.attachments?.some((attached) => attached.name === name) ||
        steps.some(({ followUps }) => followUps.some((note) => note.text.startsWith(title))),
    );
    if (isInView) continue;
    const howToGetRest = (linesKept: number) => `Read ${name} from line ${linesKept + 1} for the rest.`;
    scope.record({
      type: "note",
      text: title + cutOutput({ text: scope.guard.redact(text), howToGetRest }, room),
    });
  }
}
