// A workflow can derive any name, id, key, option or message from its payloads, so searching output for payload values
// is not enough. These rules work the other way round: text is hidden unless it is known to come from the code.
import type { History } from '../history/history.js';
import { decodePayloadValue, iteratePayloads } from '../history/payload.js';
import type { RecordedSteps } from '../steps/recorded-steps.js';
import type { ReplayTrace } from '../steps/replay-trace.js';
import { CodeVocabulary, WORD } from './code-vocabulary.js';

export const HIDDEN = '‹hidden›';
const ADJACENT_HIDDEN = /‹hidden›(?:[^\p{L}\p{N}\n‹]{0,3}‹hidden›)+/gu;

/** The words of V8's error messages, which a bundle need not contain. */
const ENGINE_WORDS = toWordSet(
  'cannot read properties of undefined null reading setting is not a an the function iterable defined constructor maximum call stack size exceeded invalid array length time value unexpected token end in json at position valid destructure property as it before initialization access assignment to constant variable convert object primitive unhandled promise rejection typeerror rangeerror referenceerror syntaxerror error',
);

/** The words of core's nondeterminism messages, including the parts of its event and command type names. */
const CORE_WORDS = toWordSet(
  'a abandon accepted accepting activation activities activity admitted after against an apply as associated attributes be been being but by cancel canceled cancellation cancelled cannot change child command commands complete completed continue continued corresponding could data deprecated did does during encountered error event execution existed expected external fail failed find fired for found generated had handle handling has have history id immediately in initial initiated instance invalid is it la local locally machine malformed marker match matched matching message mismatch missing mode modified modify new nexus no non nondeterminism not num number of on only operation or out patch peeked produced producing properties protocol record recorded request requested resolve response said schedule scheduled search seq sequence service should signal signaled start started state successfully task the there this time timed timer to transition tried type unexpected unparsable unset update upsert use vs was we were wf when which while with without workflow workflows wrong',
);

/** The server's standard defaults, which no code needs to contain: 0, and those of a retry policy and a task timeout. */
const SERVER_DEFAULTS = new Set([0, 2, 1000, 10_000, 100_000]);
/** Shorter payload words are part of too many names. */
const MIN_OVERLAP_LENGTH = 3;

/** What the payloads of one replay contain. Words are lower case. */
interface PayloadContents {
  readonly valueWords: ReadonlySet<string>;
  readonly keyWords: ReadonlySet<string>;
  readonly numbers: ReadonlySet<number>;
}

/** Replaces the text that could be derived from one replay's payloads with `HIDDEN`. */
export class Redactor {
  readonly #values: Iterable<unknown>;
  readonly #bundleCode: string;
  readonly #overlapResults = new Map<string, boolean>();
  #payloadContents: PayloadContents | undefined;

  /** `values` are the decoded payloads. Neither argument is scanned until a method needs it. */
  constructor(values: Iterable<unknown>, bundleCode: string) {
    this.#values = values;
    this.#bundleCode = bundleCode;
  }

  /** For a name, id or string option that the build produced. */
  redactName(name: string): string {
    return this.#vocabulary.hasName(name) ? name : redactWords(name, (word) => this.#isCodeWord(word));
  }

  /**
   * For a type or handler name in the history. It may come from an earlier version of the code, so a word that is no
   * longer in the bundle is also shown, provided that it looks like an identifier and overlaps with no payload.
   */
  redactRecordedName(name: string): string {
    if (this.#vocabulary.hasName(name)) return name;
    return redactWords(
      name,
      (word) => this.#isCodeWord(word) || (/^[\p{L}_$]+\d{0,2}$/u.test(word) && !this.#overlapsPayloads(word)),
    );
  }

  /** For a key of a payload object, memo or search attribute map. The keys of a map are data. */
  redactKey(key: string): string {
    return this.#vocabulary.hasName(key) ? key : HIDDEN;
  }

  /** For the message of an error that workflow code threw. */
  redactErrorText(text: string): string {
    return redactWords(text, (word) => ENGINE_WORDS.has(word.toLowerCase()) || this.#isCodeWord(word));
  }

  /** For a nondeterminism message, in which core quotes names and ids from both sides. */
  redactSdkMessage(message: string): string {
    const isCoreWord = (word: string): boolean =>
      word.split(/(?=[A-Z][a-z])/).every((part) => CORE_WORDS.has(part.toLowerCase()));
    // The odd parts are quoted values, the error code and event ids.
    const parts = message.split(/('.*?'(?!\w)|^\[TMPRL\d+\]|(?<=\bevent )\d+(?= \())/s);
    return parts
      .map((part, index) => {
        if (index % 2 === 0) return redactWords(part, (word) => isCoreWord(word) || this.#isCodeWord(word));
        return part.startsWith("'") ? `'${this.redactName(part.slice(1, -1))}'` : part;
      })
      .join('');
  }

  /** Whether a duration or numeric option may be shown. */
  isCodeNumber(value: number): boolean {
    return SERVER_DEFAULTS.has(value) || (this.#vocabulary.hasNumber(value) && !this.#contents.numbers.has(value));
  }

  /** A word of the code that is also in a payload value could come from either. */
  #isCodeWord(word: string): boolean {
    return this.#vocabulary.hasWord(word) && !this.#contents.valueWords.has(word.toLowerCase());
  }

  #overlapsPayloads(word: string): boolean {
    return this.#overlapResults.getOrInsertComputed(word.toLowerCase(), (text) =>
      [...this.#contents.valueWords, ...this.#contents.keyWords].some(
        (payloadWord) =>
          payloadWord.includes(text) ||
          (payloadWord.length >= MIN_OVERLAP_LENGTH &&
            text.includes(payloadWord) &&
            !this.#vocabulary.hasWord(payloadWord)),
      ),
    );
  }

  get #contents(): PayloadContents {
    this.#payloadContents ??= collectPayloadContents(this.#values);
    return this.#payloadContents;
  }

  get #vocabulary(): CodeVocabulary {
    if (cachedVocabulary?.code !== this.#bundleCode)
      cachedVocabulary = { code: this.#bundleCode, vocabulary: new CodeVocabulary(this.#bundleCode) };
    return cachedVocabulary.vocabulary;
  }
}

/** A process replays on one bundle, so one entry is enough. */
let cachedVocabulary: { readonly code: string; readonly vocabulary: CodeVocabulary } | undefined;

export function createRedactor(
  { history, recording, trace }: { history: History; recording: RecordedSteps; trace: ReplayTrace },
  bundleCode: string,
): Redactor {
  // Activations contain the history's inputs and results as the workflow received them, after the codecs.
  const messages = [
    history.events,
    recording.steps.map(({ payloads }) => payloads),
    trace.activations.map(({ jobs, commands }) => [jobs, commands]),
  ];
  return new Redactor(iteratePayloads(messages).map(decodePayloadValue), bundleCode);
}

function collectPayloadContents(values: Iterable<unknown>): PayloadContents {
  const [valueTexts, keys, numbers] = [new Set<string>(), new Set<string>(), new Set<number>()];
  const pending = [...values];
  while (pending.length > 0) {
    const value = pending.pop();
    if (typeof value === 'number') numbers.add(value);
    if (typeof value === 'string' || typeof value === 'number') valueTexts.add(String(value));
    if (typeof value !== 'object' || value === null) continue;
    if (ArrayBuffer.isView(value)) valueTexts.add(new TextDecoder().decode(value as Uint8Array));
    else {
      for (const [key, child] of Object.entries(value)) {
        if (!Array.isArray(value)) keys.add(key);
        pending.push(child);
      }
    }
  }
  return { valueWords: toWordSet([...valueTexts].join(' ')), keyWords: toWordSet([...keys].join(' ')), numbers };
}

function redactWords(text: string, isShown: (word: string) => boolean): string {
  return text.replace(WORD, (word) => (isShown(word) ? word : HIDDEN)).replace(ADJACENT_HIDDEN, HIDDEN);
}

function toWordSet(text: string): ReadonlySet<string> {
  return new Set(text.toLowerCase().match(WORD));
}
