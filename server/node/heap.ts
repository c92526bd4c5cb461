import { setFlagsFromString } from "node:v8";

/** Suits V8's collector to a server, whose objects nearly all die with their request. */
export function tuneHeap(): void {
  // After one burst, V8 would make some of every request's objects in the old generation. Each then keeps
  // its whole request alive until a full collection.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // Left alone, the heap swings up to four times what is in use.
  setFlagsFromString("--heap-growing-percent=50");
}
