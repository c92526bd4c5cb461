let gathering: Promise<void> | undefined;

/**
 * Resolves at the end of this turn of the event loop, for all who asked during it. They then go on in step,
 * one `await` at a time, so each piece of code runs for all of them while it is in the processor's cache.
 * One request's whole path does not fit there.
 */
export function cohort(): Promise<void> {
  gathering ??= new Promise((resolve) =>
    setImmediate(() => {
      gathering = undefined;
      resolve();
    }),
  );
  return gathering;
}
