import { cpus } from "node:os";

export const MACHINE = `Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`;

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * values.length)];

export const median = (values: number[]) => percentile(values, 0.5);
