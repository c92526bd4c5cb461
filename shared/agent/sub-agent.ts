import type { Model } from "../models/model.ts";
import type { ModelChain } from "../models/model-chain.ts";
import type { RecordedEvent } from "./events.ts";
import { type LoopOptions, runLoop } from "./loop.ts";
import { ContextCompiler, type Frame } from "./prompt/compiler.ts";
import { Conversation } from "./prompt/conversation.ts";
import { type Scope, withoutText } from "./scope.ts";
import type { Profile } from "./tool.ts";

/** What it takes to set an agent to work. */
export interface WorkOptions extends Pick<LoopOptions, "maxSteps" | "guidesFor"> {
  /** The conversation's own frame for a request budget, or a sub-agent's. `role` replaces the built-in one. */
  frameFor(budget: number, profile?: Profile, role?: string): Frame;
  modelsNamed?(name: string): Promise<readonly [Model, ...Model[]]>;
}

const MOST_DEPTH = 2;

export async function chainFor(
  { model }: Profile,
  { chain }: Scope,
  { modelsNamed }: WorkOptions,
): Promise<ModelChain> {
  return model && modelsNamed ? chain.with(await modelsNamed(model)) : chain;
}

/** A scope whose tools can hand work to sub-agents. `above` are the profiles that it already runs under. */
export function withDelegation(
  base: Omit<Scope, "delegate">,
  options: WorkOptions,
  above: readonly Profile[] = [],
): Scope {
  const scope: Scope = {
    ...base,
    delegate: (profile, task) => runSubAgent(task, profile, { scope, options, above }),
  };
  return scope;
}

async function runSubAgent(
  task: string,
  profile: Profile,
  { scope: parent, options, above }: { scope: Scope; options: WorkOptions; above: readonly Profile[] },
): Promise<string> {
  if (above.length >= MOST_DEPTH) throw new Error(`Sub-agents go only ${MOST_DEPTH} deep. Do this yourself.`);
  const lineage = [...above, profile];
  const narrowed: Profile = { ...profile, allows: (tool) => lineage.every(({ allows }) => allows(tool)) };

  const conversation = new Conversation(
    [{ type: "prompt", text: task, substrate: "agent" }],
    parent.conversation.texts,
  );
  const record = (event: RecordedEvent) => {
    // The tag keeps a step out of every conversation above this one.
    parent.record({ agent: profile.name, ...event });
    conversation.apply(event);
  };
  const chain = await chainFor(profile, parent, options);
  const scope = withDelegation(
    { ...parent, conversation, record, chain, show: withoutText(parent.show) },
    options,
    lineage,
  );

  const compiler = new ContextCompiler();
  await compiler.beginTurn({ frameFor: (budget) => options.frameFor(budget, narrowed), isTask: true }, scope);
  const { stop_reason, result } = await runLoop(scope, compiler, options);
  if (stop_reason !== "done") throw new Error(`${profile.name} did not finish. ${result}`);
  return result;
}
