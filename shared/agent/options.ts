// What an agent is given by the program around it.
import type { Workspace } from "../files/workspace.ts";
import type { AsyncSha256 } from "../history/row.ts";
import type { Image, Model, PictureMaker } from "../models/model.ts";
import type { ChainOptions } from "../models/model-chain.ts";
import type { AgentEvent, Attachment, RecordedEvent, TurnDigest } from "./events.ts";
import type { AnswerFormat } from "./format.ts";
import type { LoopOptions } from "./loop.ts";
import type { Frame } from "./prompt/compiler.ts";
import type { WorkOptions } from "./sub-agent.ts";
import type { Guard, Profile } from "./tool.ts";

export interface AgentModels {
  /** The chosen model, then those to fail over to. */
  models: readonly [Model, ...Model[]];
  selector?: Model;
  /** Describes a prompt's images to a model that cannot see. */
  vision?: Model;
}

export interface ExpandedPrompt {
  text: string;
  /** Mentioned files and activated skills. */
  attachments: Attachment[];
  /** Set by `@agent task`: the turn runs as this sub-agent. */
  agent?: Profile;
}

export interface AgentOptions extends ChainOptions, WorkOptions {
  guard: Guard;
  past?: readonly RecordedEvent[];
  forceBuild?: boolean;
  /** The frame for a plain answer, within a request budget. */
  chatFrame(budget: number): Frame;
  sha256: AsyncSha256;
  /** Keeps an event. If it throws, the turn fails: nothing goes on unrecorded. */
  store(event: RecordedEvent): void;
  onEvent(event: AgentEvent): void;
  /** `findRoom` gives the tokens that mentioned files may take. */
  expand?(prompt: string, findRoom: () => Promise<number>): Promise<ExpandedPrompt>;
  /** Where a picture is saved. */
  workspace: Workspace;
  makePicture: PictureMaker;
  /** Finished turns of the project's other sessions, oldest first. */
  otherSessions?(): readonly TurnDigest[];
  jobNews?: LoopOptions["news"];
}

export interface TurnOptions {
  signal: AbortSignal;
  attachments?: Attachment[];
  images?: Image[];
  format?: AnswerFormat;
  /** Names the turn to a proxy: 16 to 64 of `A-Za-z0-9_-`. */
  turnId: string;
}
