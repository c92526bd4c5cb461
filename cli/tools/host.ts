import type { ToolLimits } from "../../shared/files/limits.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import type { Model } from "../../shared/models/model.ts";
import type { Config } from "../config/config.ts";
import type { ProcessTrees } from "../system/process/process-tree.ts";
import type { Shell } from "../system/process/shell.ts";
import type { Jobs } from "../workspace/jobs.ts";
import type { CommandOutputs } from "./command-output.ts";

/** What a session lends its tools. */
export interface ToolHost {
  config: Config;
  workspace: Workspace;
  limits: ToolLimits;
  shell: Shell;
  /** What commands leave in the background, which ends with the session. */
  trees: ProcessTrees;
  outputs: CommandOutputs;
  jobs: Jobs;
  /** Asked at each call, as the route can change during a session. */
  vision?(): Model | undefined;
  /** False for a file that rules hide, which searches then leave out. */
  canRead(relativePath: string): boolean;
}
