import { cpus } from "node:os";

export const MACHINE = `Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`;

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
