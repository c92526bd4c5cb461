import type { Model, PictureMaker } from "../../shared/models/model.ts";

/** Where a session's requests go. Nothing connects, and no SDK loads, until a model is first asked. */
export interface Route {
  provider: string;
  /** The flag, variable or file that chose it. */
  source: string;
  /** The chosen model, then those to fail over to, in order. */
  models: readonly [Model, ...Model[]];
  /** Reads images. */
  vision?: Model;
  /** A cheap model that picks which earlier turns matter. */
  selector?: Model;
  makePicture?: PictureMaker;
  /** Present when an embedding model is configured. */
  embed?(texts: readonly string[], signal: AbortSignal): Promise<number[][]>;
  /** Frees what the models hold. */
  close(): Promise<void>;
}
