import fc from "fast-check";
import { expect, test } from "vitest";
import { Mailbox } from "../../../cli/other-agents/mailbox.ts";

const post = fc.record({
  delivery: fc.constantFrom("steer", "followUp"),
  /** Whether the provider takes it if it is offered during a turn. */
  taken: fc.boolean(),
  withdrawn: fc.boolean(),
});
const steps = fc.array(fc.oneof(post, fc.constantFrom("open", "end")), { maxLength: 30 });

test("each message reaches the provider once, after its sender was told, and gets that turn's outcome", async () => {
  const property = fc.asyncProperty(fc.constantFrom("native", "queued"), steps, async (followUp, script) => {
    const mailbox = new Mailbox({ followUp });
    const reports = script.map(() => []);
    const turnsOf = script.map(() => []);
    const ownTurns = [];
    let turn = 0;
    let isOpen = false;
    const receive = (message) => {
      expect(reports[message].at(-1)).toEqual({ state: "delivered" });
      turnsOf[message].push(`turn ${turn}`);
      return true;
    };
    async function endTurn() {
      await mailbox.endTurn({ text: `turn ${turn++}` });
      isOpen = false;
      const message = mailbox.next();
      return message !== undefined && receive(message) && ownTurns.push(Number(message));
    }

    for (const [index, step] of script.entries()) {
      if (step === "end") await endTurn();
      else if (step !== "open") {
        const report = (progress) => reports[index].push(progress);
        mailbox.post({
          message: `${index}`,
          delivery: step.delivery,
          isWithdrawn: () => step.withdrawn,
          report,
        });
      } else if (!isOpen) {
        isOpen = true;
        mailbox.open(async (message) => script[message].taken && receive(message));
      }
    }
    while (await endTurn());

    script.forEach((step, index) => {
      expect(turnsOf[index]).toHaveLength(step.withdrawn === false ? 1 : 0);
      expect(reports[index].flatMap(({ outcome }) => outcome?.text ?? [])).toEqual(turnsOf[index]);
    });
    expect(ownTurns).toEqual(ownTurns.toSorted((a, b) => a - b));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
