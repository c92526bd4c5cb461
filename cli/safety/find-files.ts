import { type Dirent, readdirSync, statSync } from "node:fs";
import { join, sep } from "node:path";

const NEVER_ENTERED = /^(?:\.git|node_modules|__pycache__)$/;
/** A folder that changed more recently may change again within the same tick of its clock. */
const SETTLED_MS = 2000;

interface Listing {
  changed: number;
  wanted: string[];
  folders: string[];
}

/**
 * Gives a search for the files and folders under `root` that are wanted, ignored ones included, which looks in the
 * `mostFolders` shallowest folders. A repeat reads only those that have changed.
 */
export function fileFinder(
  root: string,
  isWanted: (path: string) => boolean,
  mostFolders: number,
): () => string[] {
  const listings = new Map<string, Listing>();

  function list(folder: string): Listing {
    const listing: Listing = { changed: 0, wanted: [], folders: [] };
    let entries: Dirent[];
    try {
      listing.changed = statSync(folder).ctimeMs;
      const known = listings.get(folder);
      if (known?.changed === listing.changed) return known;
      entries = readdirSync(folder, { withFileTypes: true });
    } catch {
      // What cannot be listed here cannot be listed by a command either.
      return listing;
    }
    const base = join(folder, sep);
    for (const entry of entries) {
      const path = base + entry.name;
      if (isWanted(path)) listing.wanted.push(path);
      else if (entry.isDirectory() && !NEVER_ENTERED.test(entry.name)) listing.folders.push(path);
    }
    if (Date.now() - listing.changed > SETTLED_MS) listings.set(folder, listing);
    return listing;
  }

  return () => {
    const [queue, found] = [[root], [] as string[][]];
    for (const folder of queue) {
      const { wanted, folders } = list(folder);
      found.push(wanted);
      queue.push(...folders.slice(0, mostFolders - queue.length));
    }
    return found.flat();
  };
}
