import type { ModelSpec } from "../../shared/models/catalogue.ts";
import type { Endpoint } from "../../shared/models/endpoint.ts";
import type { Model, PictureMaker } from "../../shared/models/model.ts";
import type { Config, Sourced } from "../config/config.ts";
import type { Settings } from "../config/settings.ts";

/** A way to reach models. Each has one file, and one line in the registry. */
export interface Provider {
  /** As `--provider` takes it. */
  name: string;
  /** `alsoNeeds` is a variable without which the key is of no use. */
  key?: { variable: string; shape?: RegExp; alsoNeeds?: string };
  /** Answers at its own address without a key. */
  keyless?: boolean;
  /** Its variable may have been set for another program, so it is chosen unasked only when nothing else is set up. */
  yields?: boolean;
  addressVariable?: string;
  /** Where it has no address of its own: the one that is set up, and the error's words when none is. */
  address?: { standing(config: Config): Sourced | undefined; missing: string };
  catalogue?: Readonly<Record<string, ModelSpec>>;
  /** Stands for `routing.failover` when that is not set. */
  failover?: readonly string[];
  /** Contacts nothing until something is asked of the result. */
  connect(selection: Selection, config: Config): Offering | Promise<Offering>;
}

export type ModelOverrides = NonNullable<Settings["models"]>[string];

/** The provider, model, address and key in use. */
export interface Selection {
  provider: string;
  /** The flag, variable or file that chose the provider. */
  source: string;
  model?: string;
  /** Absent for the provider's own. */
  address?: Sourced;
  key?: Sourced;
  /** A preset's, for `model`. */
  overrides?: ModelOverrides;
}

export type Embedder = (texts: readonly string[], signal: AbortSignal) => Promise<number[][]>;

/** What a provider offers, for one selection. */
export interface Offering {
  model: Model;
  /** Reads images, which never go to another provider. */
  vision?: Model;
  /** A cheap model that picks which earlier turns matter. */
  selector?: Model;
  makePicture?: PictureMaker;
  embed?: Embedder;
  endpoint?: Endpoint;
  /** Costs nothing, and proves the address and the key. */
  listModels?(signal: AbortSignal): Promise<{ id: string }[]>;
}

export function given(value: string | null | undefined, source: string): Sourced | undefined {
  return value?.trim() ? { value: value.trim(), source } : undefined;
}
