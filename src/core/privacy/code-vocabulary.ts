import ms, { type StringValue } from 'ms';

export const WORD = /[\p{L}\p{N}_$]+/gu;
/** Approximate: text that it removes by mistake is only hidden from reports. */
const COMMENT = /^[ \t]*(?:\/\/.*|\/\*[\s\S]*?\*\/)/gm;
const NUMBER_PRODUCT = /(?<![\w$.])\d[\d_]*(?:\.\d+)?(?:e\d+)?(?:\s*\*\s*\d[\d_]*(?:\.\d+)?(?:e\d+)?)*/g;
const DURATION_STRING = /['"`](\d{1,12}(?:\.\d{1,12})? ?[a-z]{1,12})['"`]/gi;

/** The words, string literals and numeric constants of a workflow bundle, without its comments. */
export class CodeVocabulary {
  readonly #code: string;
  readonly #words: ReadonlySet<string>;
  readonly #literalResults = new Map<string, boolean>();
  #numbers: ReadonlySet<number> | undefined;

  constructor(bundleCode: string) {
    this.#code = bundleCode.replace(COMMENT, '');
    this.#words = new Set(this.#code.match(WORD));
  }

  /** Digits and single letters occur in every bundle, so they do not count as words. */
  hasWord(word: string): boolean {
    return /^\D./u.test(word) && this.#words.has(word);
  }

  /** Whether all of `text` is one word or one string literal of the code. */
  hasName(text: string): boolean {
    if (this.hasWord(text)) return true;
    return this.#literalResults.getOrInsertComputed(
      text,
      () => /\p{L}/u.test(text) && [...'\'"`'].some((quote) => this.#code.includes(quote + text + quote)),
    );
  }

  /** Whether `value` is a numeric literal, a product of literals, or a duration string in milliseconds. */
  hasNumber(value: number): boolean {
    this.#numbers ??= new Set([
      ...(this.#code.match(NUMBER_PRODUCT) ?? []).map((product) =>
        product.split('*').reduce((result, factor) => result * Number(factor.replaceAll('_', '')), 1),
      ),
      ...this.#code.matchAll(DURATION_STRING).map(([, duration]) => ms(duration as StringValue)),
    ]);
    return this.#numbers.has(value);
  }
}
