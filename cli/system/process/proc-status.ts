import { readFileSync } from "node:fs";

/** What Linux says of a process. Undefined on other systems, and for a process that is gone. */
export function procStatus(pid: number): { isZombie: boolean; group: number; started?: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The program's name, in brackets, may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return { isZombie: fields[0] === "Z", group: Number(fields[2]), started: fields[19] };
  } catch {
    return undefined;
  }
}
