import { MINUTE, SECOND } from "../time.ts";

/** How long after its `Retry-After` a client's place is kept. */
const GRACE_MS = 5 * SECOND;

/**
 * Shares out an upstream that has begun to refuse. Left alone, its tokens go to whoever asks most
 * often. So while an install that has had less than the average is waiting, those that have had more
 * are held back. When nobody waits, nobody is held back.
 */
export class FairShare {
  /** Tokens by install, halved every minute. */
  private readonly recent = new Map<string, number>();
  private total = 0;
  private halvedAt = 0;
  /** Installs that the upstream refused, and until when they are expected back. */
  private readonly waiting = new Map<string, number>();

  /** How long the install should stand back, or 0. */
  holdBackMs(install: string, now: number): number {
    this.age(now);
    const average = this.total / this.recent.size;
    if (this.waiting.size === 0 || this.usedBy(install) <= average) return 0;
    for (const [other, until] of this.waiting) {
      if (until <= now) this.waiting.delete(other);
      else if (this.usedBy(other) < average) return until - now;
    }
    return 0;
  }

  refused(install: string, retryAfterMs: number, now: number): void {
    this.add(install, 0);
    this.waiting.set(install, now + Math.min(retryAfterMs, MINUTE) + GRACE_MS);
  }

  served(install: string, tokens: number): void {
    this.add(install, tokens);
    this.waiting.delete(install);
  }

  private usedBy(install: string): number {
    return this.recent.get(install) ?? 0;
  }

  private add(install: string, tokens: number): void {
    this.recent.set(install, this.usedBy(install) + tokens);
    this.total += tokens;
  }

  private age(now: number): void {
    const minutes = Math.floor((now - this.halvedAt) / MINUTE);
    if (minutes === 0) return;
    // The clock was set back.
    if (minutes < 0) this.waiting.clear();
    this.halvedAt = now;
    for (const [install, until] of this.waiting) if (until <= now) this.waiting.delete(install);
    const before = [...this.recent];
    this.recent.clear();
    this.total = 0;
    for (const [install, tokens] of before) {
      const left = Math.floor(tokens / 2 ** Math.abs(minutes));
      if (left > 0 || this.waiting.has(install)) this.add(install, left);
    }
  }
}
