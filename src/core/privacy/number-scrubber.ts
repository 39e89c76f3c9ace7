const MAX_PRESERVED_DIGIT_COUNT = 2;
const MAX_ATTEMPT_COUNT = 20;

/** Returns `length` pseudorandom bytes, the same for the same `seed`. */
export type DeriveBytes = (seed: string | Uint8Array, length: number) => Buffer;

/**
 * Replaces the numbers of one history by others with as many digits. Where there is room, a replacement keeps its order
 * relative to the constants of the code and to earlier numbers, so that the workflow's comparisons keep their results.
 */
export class NumberScrubber {
  readonly #constants: ReadonlySet<number>;
  readonly #deriveBytes: DeriveBytes;
  readonly #replacements = new Map<string, string>();
  readonly #usedReplacements = new Set<string>();
  /** Ascending by both fields. A constant is its own replacement. */
  readonly #orderedNumbers: { readonly original: number; readonly replacement: number }[];

  constructor(constants: ReadonlySet<number>, deriveBytes: DeriveBytes) {
    this.#constants = constants;
    this.#deriveBytes = deriveBytes;
    // Above the largest safe integer, a workflow would round the replacement.
    this.#orderedNumbers = [...constants, Number.MAX_SAFE_INTEGER]
      .sort((a, b) => a - b)
      .map((constant) => ({ original: constant, replacement: constant }));
  }

  /** `digits` is an unsigned decimal number with no exponent, no leading zero and at most 40 digits on each side. */
  scrubNumber(digits: string): string {
    if (digits.replace('.', '').length <= MAX_PRESERVED_DIGIT_COUNT || this.#constants.has(Number(digits)))
      return digits;
    return this.#replacements.getOrInsertComputed(digits, () => this.#createReplacement(digits));
  }

  #createReplacement(digits: string): string {
    const original = Number(digits);
    const index = this.#findInsertionIndex(original);
    const [below, above] = [this.#orderedNumbers[index - 1], this.#orderedNumbers[index]];
    const ordered = this.#drawNumber(digits, below?.replacement ?? 0, above?.replacement);
    if (ordered) this.#orderedNumbers.splice(index, 0, { original, replacement: Number(ordered) });
    // If nearly every number of this length is taken, two originals share a replacement.
    const replacement =
      ordered ?? this.#drawNumber(digits, 0) ?? digits.replace(/\d/g, (digit) => (digit === '1' ? '2' : '1'));
    this.#usedReplacements.add(replacement);
    return replacement;
  }

  #findInsertionIndex(original: number): number {
    let [low, high] = [0, this.#orderedNumbers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#orderedNumbers[middle]?.original ?? 0) < original) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** An unused number in the format of `digits`, strictly between the bounds. */
  #drawNumber(digits: string, lowerBound: number, upperBound = Infinity): string | undefined {
    const [whole = '', fraction = ''] = digits.split('.');
    const scale = 10 ** fraction.length;
    const digitCount = BigInt(whole === '0' ? fraction.length : whole.length + fraction.length);
    const clamp = (bound: number): bigint => {
      const [min, max] = [whole === '0' ? 1n : 10n ** (digitCount - 1n), 10n ** digitCount];
      return bound >= max ? max : bound <= min ? min : BigInt(bound);
    };
    const [start, end] = [clamp(Math.floor(lowerBound * scale) + 1), clamp(Math.ceil(upperBound * scale))];
    for (let attempt = 0; start < end && attempt < MAX_ATTEMPT_COUNT; attempt++) {
      const random = BigInt(`0x${this.#deriveBytes(`${attempt} ${digits}`, 40).toString('hex')}`);
      const scaled = String(start + (random % (end - start))).padStart(whole.length + fraction.length, '0');
      const candidate = fraction ? `${scaled.slice(0, whole.length)}.${scaled.slice(whole.length)}` : scaled;
      // JavaScript would print a fraction without its trailing zero.
      const isCanonical = !fraction || !candidate.endsWith('0');
      const isUnused = !this.#usedReplacements.has(candidate) && !this.#constants.has(Number(candidate));
      if (candidate !== digits && isCanonical && isUnused) return candidate;
    }
    return undefined;
  }
}
