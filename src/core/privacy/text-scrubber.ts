import { hash } from 'node:crypto';
import { type DeriveBytes, NumberScrubber } from './number-scrubber.js';

export const WORD = /[\p{L}\p{M}\p{N}]+/gu;

const WORD_END = '(?![\\p{L}\\p{N}])';
const MONTH = '(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\\.?';
const DAY = '\\d\\d?(?:st|nd|rd|th)?';
const YEAR = '(?:\\d{4}|\\d\\d)';
const TOKEN_PATTERNS = {
  uuid: '[\\da-f]{8}(?:-[\\da-f]{4}){3}-[\\da-f]{12}',
  isoDate: '\\d{4}-\\d\\d-\\d\\d(?:T\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,9})?)?(?:Z|[+-]\\d\\d:\\d\\d)?)?(?!\\d)',
  // 7/3/85, 7.3.1985, and 07/27 on a card.
  shortDate: `(?:\\d\\d?[./-]\\d\\d?[./-]${YEAR}|\\d\\d?/${YEAR})(?![./-]?\\d)${WORD_END}`,
  namedDate: `(?:${DAY}[ .-]{0,2}${MONTH}|${MONTH} ${DAY})(?:[ ,'-]{0,3}${YEAR})?${WORD_END}`,
  // Phone numbers and IP addresses, whose short groups are not counters.
  digitGroups: `\\d{1,19}(?:[ ./:-]\\d{1,19}){2,19}${WORD_END}`,
  decimal: `\\d{1,40}\\.\\d{1,40}${WORD_END}`,
};
const TOKEN = new RegExp(
  [...Object.values(TOKEN_PATTERNS).map((pattern) => `(${pattern})`), WORD.source].join('|'),
  'giu',
);
const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|(-?)(\d+(?:\.\d+)?)([eE][+-]?\d+)?/g;
const CANONICAL_NUMBER = /^(0|[1-9]\d{0,39})(\.\d{1,40})?$/;
const DURATION = /^\d{1,6}(\.\d{1,3})? ?(ms|s|m|h|d|w|(milli)?seconds?|minutes?|hours?|days?|weeks?)$/;
const DAY_MS = 86_400_000;

/** Values that appear in a build's code. Workflows branch on them, and they are in the repository already. */
export interface CodeVocabulary {
  /** The words of the project's own code, in lower case. */
  readonly words: ReadonlySet<string>;
  /** The numeric literals of the project's own code. */
  readonly numbers: ReadonlySet<number>;
  /** The short string literals of the whole bundle. */
  readonly literals: ReadonlySet<string>;
  /** The identifiers of the whole bundle, which may be JSON keys. */
  readonly identifiers: ReadonlySet<string>;
}

export interface TextScrubberOptions {
  /** The same key gives the same replacements. Anyone who has it can test guesses, so it is never stored. */
  readonly key: string;
  readonly vocabulary: CodeVocabulary;
  readonly runStartMs: number;
  /** Preserves JSON numbers, and the same digits in text. */
  readonly keepNumbers?: boolean | undefined;
}

/**
 * Replaces the text of one history word by word, so that text which a workflow joins, splits or changes in case still
 * matches the recorded commands. Pass it the text in event order.
 */
export class TextScrubber {
  /** The current text was produced by the workflow, so a version 4 UUID that is new in it came from `uuid4()`. */
  isWorkflowOutput = false;
  /** Substitutes for scrubbed values of the current event, both as JSON text. */
  corrections: ReadonlyMap<string, string> | undefined;
  readonly #options: TextScrubberOptions;
  readonly #numberScrubber: NumberScrubber;
  /** By the token in lower case. A preserved token maps to itself. */
  readonly #replacements = new Map<string, string>();
  readonly #usedReplacements = new Set<string>();
  readonly #deriveBytes: DeriveBytes = (seed, outputLength) =>
    hash(
      'shake256',
      typeof seed === 'string' ? this.#options.key + seed : Buffer.concat([Buffer.from(this.#options.key), seed]),
      {
        outputEncoding: 'buffer',
        outputLength,
      },
    );

  constructor(options: TextScrubberOptions) {
    this.#options = options;
    this.#numberScrubber = new NumberScrubber(options.vocabulary.numbers, this.#deriveBytes);
  }

  /** For a token that stays in the history anyway, such as a run id or a timer's duration. */
  preserveToken(token: string): void {
    this.#replacements.getOrInsert(token, token);
  }

  scrubText(value: string): string {
    if (this.#options.vocabulary.literals.has(value) || DURATION.test(value)) return value;
    const scrubbed = (/^\s*[[{]/.test(value) ? this.scrubJson(value) : undefined) ?? this.#scrubTokens(value);
    const correction = this.corrections?.get(JSON.stringify(scrubbed));
    return correction?.startsWith('"') ? JSON.parse(correction) : scrubbed;
  }

  /** The key of an object or a map. */
  scrubKey(key: string): string {
    return this.#options.vocabulary.identifiers.has(key) ? key : this.scrubText(key);
  }

  /** Edits the text in place, so that key order and long numbers survive. Undefined if `text` is not JSON. */
  scrubJson(text: string): string | undefined {
    try {
      JSON.parse(text);
    } catch {
      return undefined;
    }
    for (const match of this.#options.keepNumbers ? text.matchAll(JSON_TOKEN) : []) {
      if (match[4]) this.preserveToken(match[4]);
    }
    return text.replace(
      JSON_TOKEN,
      (_token, string?: string, colon?: string, sign = '', digits = '', exponent = '') => {
        if (!string) {
          const scrubbed = sign + this.#scrubNumber(digits) + exponent;
          return this.corrections?.get(JSON.stringify(Number(scrubbed))) ?? scrubbed;
        }
        const value: string = JSON.parse(string);
        return JSON.stringify(colon ? this.scrubKey(value) : this.scrubText(value)) + (colon ?? '');
      },
    );
  }

  /** Pseudorandom bytes of the same length, the same for the same `data`. */
  scrubBytes(data: Uint8Array): Uint8Array {
    return this.#deriveBytes(data, data.length);
  }

  #scrubTokens(value: string): string {
    return value.replace(TOKEN, (token, uuid, isoDate, shortDate, namedDate, digitGroups, decimal) => {
      if (uuid) {
        if (this.isWorkflowOutput && uuid[14] === '4') this.preserveToken(uuid);
        return this.#replaceToken(uuid, 'abcdef');
      }
      if (isoDate && !Number.isNaN(Date.parse(isoDate))) return this.#scrubIsoDate(isoDate);
      if (shortDate || namedDate) return this.#scrubOtherDate(token);
      if (decimal) return this.#scrubNumber(decimal);
      if (!isoDate && !digitGroups) return this.#scrubWord(token);
      const areCounters = token.replace(/\D/g, '').length < 6;
      return token.replace(/\d+/g, (digits) =>
        areCounters || digits.length > 2 ? this.#scrubNumber(digits) : this.#replaceToken(digits),
      );
    });
  }

  #scrubWord(word: string): string {
    const { words } = this.#options.vocabulary;
    if (words.has(word.toLowerCase())) return word;
    if (/^\d+$/.test(word)) return this.#scrubNumber(word);
    const [, stem = '', digits = ''] = /^(\p{L}{2,40})(\d+)$/u.exec(word) ?? [];
    return words.has(stem.toLowerCase()) ? stem + this.#scrubWord(digits) : this.#replaceToken(word);
  }

  #scrubNumber(digits: string): string {
    if (digits.length <= 2 || this.#replacements.get(digits) === digits || this.#isCurrentTime(Number(digits)))
      return digits;
    if (CANONICAL_NUMBER.test(digits)) return this.#numberScrubber.scrubNumber(digits);
    // A leading 1 keeps a JSON number valid.
    const replacement = digits.replace(/\d+/g, (run) => this.#replaceToken(run));
    return digits.startsWith('0') ? replacement : `1${replacement.slice(1)}`;
  }

  /** A time in epoch milliseconds that may be the workflow's clock or one of its deadlines. */
  #isCurrentTime(milliseconds: number): boolean {
    const { runStartMs } = this.#options;
    return milliseconds > runStartMs - 2 * DAY_MS && milliseconds < runStartMs + 3650 * DAY_MS;
  }

  /** The workflow's clock and its deadlines are preserved. A date before the run moves back by up to ten years. */
  #scrubIsoDate(date: string): string {
    const day = date.slice(0, 10);
    if (Date.parse(day) > this.#options.runStartMs - 2 * DAY_MS) return date;
    const dayCount = 1 + (this.#deriveBytes(day, 2).readUInt16BE() % 3650);
    const movedMs = Math.max(Date.parse(day) - dayCount * DAY_MS, Date.parse('0001-01-01'));
    return new Date(movedMs).toISOString().slice(0, 10) + date.slice(10);
  }

  /** The field order is unknown, so each short field becomes a number that is valid as a day, a month or a year. */
  #scrubOtherDate(date: string): string {
    return date.replace(/\d+|\p{L}{3,}/gu, (field, index: number) => {
      const random = this.#deriveBytes(`${index} ${date}`, 2).readUInt16BE();
      if (/\D/.test(field)) {
        const months = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
        return months[random % months.length] as string;
      }
      const [first, count] = field.length > 2 ? [1930, 100] : [1, field.length === 1 ? 9 : 12];
      const candidates = Array.from({ length: count }, (_, offset) =>
        String(first + offset).padStart(field.length, '0'),
      ).filter((candidate) => candidate !== field);
      return candidates[random % candidates.length] as string;
    });
  }

  /** Preserves the length, the case, and which characters are digits. */
  #replaceToken(token: string, letters = 'abcdefghijklmnopqrstuvwxyz'): string {
    const lowerCase = token.toLowerCase();
    let replacement = this.#replacements.get(lowerCase);
    if (replacement === lowerCase) return token;
    // Two short words must not get one replacement. Attempts are bounded, as a history may use every one-letter word.
    for (let attempt = 0; replacement === undefined; attempt++) {
      const randomBytes = this.#deriveBytes(`${attempt} ${lowerCase}`, lowerCase.length);
      const candidate = lowerCase.replace(/[^-]/g, (character, index: number) => {
        const alphabet = /\d/.test(character) ? '0123456789' : letters;
        return alphabet.charAt((randomBytes[index] as number) % alphabet.length);
      });
      const isUnused = !this.#usedReplacements.has(candidate) && !this.#options.vocabulary.words.has(candidate);
      if (candidate !== lowerCase && (isUnused || attempt > 50)) replacement = candidate;
    }
    this.#replacements.set(lowerCase, replacement);
    this.#usedReplacements.add(replacement);
    if (token === lowerCase) return replacement;
    return replacement.replace(/[a-z]/g, (letter, index: number) =>
      token.charAt(index) === token.charAt(index).toLowerCase() ? letter : letter.toUpperCase(),
    );
  }
}
