import { InvalidArgumentError } from "commander";

/** A parser for a flag's number. `wanted` reads on from "Give". */
export function numberWhere(isValid: (value: number) => boolean, wanted: string): (text: string) => number {
  return (text) => {
    if (text.trim() && isValid(Number(text))) return Number(text);
    throw new InvalidArgumentError(`Give ${wanted}.`);
  };
}

export const wholeNumber = numberWhere(
  (value) => Number.isSafeInteger(value) && value > 0,
  "a whole number above 0",
);
