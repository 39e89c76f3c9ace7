import { setTimeout as sleep } from 'node:timers/promises';

/** Calls may start this long before their slot, since timers are too coarse to space them individually. */
const BURST_MS = 50;
const MIN_RATE = 1;

/** Limits the call rate. It halves on a rate limit error, and recovers gradually while calls succeed. */
export class RateLimiter {
  readonly #maxRate: number;
  #rate: number;
  #nextSlotAt = 0;
  #slowedAt = -Infinity;
  /** The calls since `#windowStart`: the observed rate may be far below the allowed one. */
  #callCount = 0;
  #windowStart = -Infinity;

  constructor(perSecond: number) {
    this.#maxRate = perSecond;
    this.#rate = perSecond;
  }

  async acquireSlot(signal: AbortSignal): Promise<void> {
    const now = performance.now();
    if (now - this.#windowStart > 5000) [this.#callCount, this.#windowStart] = [0, now];
    this.#callCount++;
    const delayMs = this.#nextSlotAt - now - BURST_MS;
    this.#nextSlotAt = Math.max(this.#nextSlotAt, now) + 1000 / this.#rate;
    if (delayMs > 0) await sleep(delayMs, undefined, { signal });
  }

  /** Adds a tenth to the rate each second. */
  recordSuccess(): void {
    this.#rate = Math.min(this.#maxRate, this.#rate + 0.1);
  }

  recordRateLimitError(): void {
    const now = performance.now();
    // Concurrent calls are rejected together, and count as one error.
    if (now - this.#slowedAt < 1000) return;
    this.#slowedAt = now;
    const observedRate = (this.#callCount * 1000) / Math.max(now - this.#windowStart, 100);
    this.#rate = Math.max(MIN_RATE, Math.min(this.#rate, observedRate) / 2);
  }
}
