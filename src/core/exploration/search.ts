import { type ChoiceValue, type Draw, generalizeKey, NO_CHOICES, type RunChoices } from '../simulation/choices.js';
import { hashText, Random } from '../simulation/random.js';
import { RUN_ID_KEY, START_TIME_KEY } from '../simulation/run-start.js';
import type { GenerationHints } from '../simulation/value-generator.js';
import { type ChoiceRecord, COUNT_BUCKET_COUNT, type RunFeedback } from './generated-run.js';
import { type Assignment, listOperandMutations } from './operand-mutations.js';

const MAX_MUTATIONS_PER_SITE = 48;
const MAX_DICTIONARY_SIZE = 100;
const MAX_SHAPE_PROPERTY_COUNT = 64;
/** Later occurrences in a loop are left to wildcards and random mutation. */
const MAX_OCCURRENCE = 3;
/** These choices decide the course of a run whatever its code mentions. */
const CONTROL_KEY_PATTERN = /^(next|outcome|ending|patch):|\/\d+$/;

export interface SearchOptions {
  readonly seed: number;
  /** The identifiers and strings in the workflow's code. Choices of properties that it never names come last. */
  readonly names: ReadonlySet<string>;
  /** For each build, the probes on changed lines. Runs that reach them are mutated more. */
  readonly changedProbes: readonly ReadonlySet<number>[];
  readonly generateMatch: (pattern: string) => string | undefined;
}

export interface CorpusEntry extends ChoiceRecord {
  readonly isNearChange: boolean;
}

/** A coverage-guided search over the choices of runs. The same seed and feedback give the same sequence. */
export class Search {
  /** The runs that did something new, in the order in which they were found. */
  readonly corpus: CorpusEntry[] = [];
  /** A hash of the code that each run executed. */
  readonly paths = new Set<number>();
  runCount = 0;
  /** `runCount` when a run last reached new code, a new loop count or a new outcome of a comparison. */
  lastProgressRunCount = 0;
  readonly #options: SearchOptions;
  readonly #random: Random;
  readonly #codeFeatures = new Set<number>();
  readonly #eventFeatures = new Set<string>();
  readonly #proposed = new Set<string>();
  readonly #mutationCounts = new Map<number, number>();
  readonly #strings = new Set<string>();
  readonly #numbers = new Set<number>();
  readonly #shapes = new Map<string, Set<string>>();
  /** Mutations that an operand suggests, or that try an alternative for the first time. */
  readonly #directed: RunChoices[] = [NO_CHOICES];
  /** Alternatives that were tried before, but after other events. */
  readonly #contextual: RunChoices[] = [];
  #usesRandomness = false;

  constructor(options: SearchOptions) {
    this.#options = options;
    this.#random = new Random(options.seed);
  }

  get hasDirectedRuns(): boolean {
    return this.#directed.length > 0;
  }

  get hints(): GenerationHints {
    return { dictionary: { strings: [...this.#strings], numbers: [...this.#numbers] }, shapes: this.#shapes };
  }

  addSeed(choices: RunChoices): void {
    this.#directed.push(choices);
  }

  /** Runs every corpus entry again, since something has been learned that gives them more choices. */
  revisitCorpus(): void {
    for (const { choices } of this.corpus.slice(0, 8)) this.#directed.push(choices);
  }

  /** The choices of the next runs, at most `count`. */
  takeBatch(count: number): RunChoices[] {
    if (this.corpus.length === 0 && this.hasDirectedRuns) return this.#directed.splice(0, count);
    const batch = this.#directed.splice(0, Math.ceil(count * 0.9));
    const contextualCount = Math.min(Math.floor((count - batch.length) * 0.6), this.#contextual.length);
    for (let index = 0; index < contextualCount; index++) {
      // Earlier entries are simpler, but a long queue must not keep later ones waiting.
      const position = index % 2 === 0 ? 0 : this.#random.nextInteger(this.#contextual.length);
      batch.push(...this.#contextual.splice(position, 1));
    }
    while (batch.length < count) batch.push(this.#mutateRandomly());
    return batch;
  }

  /** Learns from one run, with one feedback for each build. Returns the hash of its path, and whether it was new. */
  recordRun(run: ChoiceRecord, feedbacks: readonly RunFeedback[]): { path: number; isNew: boolean } {
    this.runCount++;
    const featureCount = this.#codeFeatures.size;
    let path = 0;
    let isNearChange = false;
    let hasNewShape = false;
    for (const [side, { probes, outcomes, reads }] of feedbacks.entries()) {
      const changedProbes = this.#options.changedProbes[side];
      for (const feature of probes) {
        const probe = Math.floor(feature / COUNT_BUCKET_COUNT);
        this.#codeFeatures.add(feature * 4 + side);
        if (side === 0) path = (path + Math.imul(probe + 1, 0x9e3779b1 ^ (probe << 11))) | 0;
        isNearChange ||= Boolean(changedProbes?.has(probe));
      }
      for (const outcome of outcomes) this.#codeFeatures.add(outcome * 4 + 2 + side);
      for (const [key, property] of reads) {
        const properties = this.#shapes.getOrInsertComputed(key, () => new Set());
        if (properties.has(property) || properties.size >= MAX_SHAPE_PROPERTY_COUNT) continue;
        properties.add(property);
        hasNewShape = true;
      }
    }
    // Code that only passes results on has few branches, so the kinds of event count as a part of the path.
    for (const key of new Set(run.eventKeys)) path = (path + hashText(key)) | 0;
    this.paths.add(path);
    if (hasNewShape) this.#directed.unshift(run.choices);

    const isNew = this.#codeFeatures.size > featureCount || hasNewShape;
    if (isNew) this.lastProgressRunCount = this.runCount;
    const eventFeatureCount = this.#eventFeatures.size;
    for (const [index, key] of run.eventKeys.entries()) this.#eventFeatures.add(`${run.eventKeys[index - 1]} ${key}`);
    // An optional value that has just appeared may be an operand, although the run took the same path as without it.
    for (const { key, kind } of run.draws) if (kind !== 'label') this.#eventFeatures.add(generalizeKey(key));
    const isInteresting = isNew || this.#eventFeatures.size > eventFeatureCount || this.corpus.length === 0;
    if (isInteresting) this.corpus.push({ ...run, isNearChange });
    this.#proposeAlternatives(run, isInteresting, isNew);
    for (const [side, feedback] of feedbacks.entries()) this.#learnOperands(run, feedback, side, isInteresting);
    return { path, isNew: isInteresting };
  }

  #learnOperands(run: ChoiceRecord, { comparisons }: RunFeedback, side: number, isInteresting: boolean): void {
    for (const comparison of comparisons) {
      const { site, left, right, kind, isLeftKey } = comparison;
      this.#usesRandomness ||= [left, right].every((value) => typeof value === 'number' && value > 0 && value < 1);
      if (!isInteresting) continue;
      for (const operand of kind === 'pattern' ? [] : isLeftKey ? [right] : [left, right]) {
        if (typeof operand === 'string') {
          if (this.#strings.size < MAX_DICTIONARY_SIZE && this.#options.names.has(operand)) this.#strings.add(operand);
        } else if (this.#numbers.size < MAX_DICTIONARY_SIZE && Number.isInteger(operand)) this.#numbers.add(operand);
      }
      const siteKey = site * 2 + side;
      let mutationCount = this.#mutationCounts.get(siteKey) ?? 0;
      if (mutationCount >= MAX_MUTATIONS_PER_SITE) continue;
      for (const assignment of listOperandMutations(comparison, run, this.#options.generateMatch)) {
        const choices = assignChoices(run.choices, [assignment]);
        const isUnchanged = run.draws.some(({ key, value }) => key === assignment[0] && value === assignment[1]);
        if (isUnchanged || !this.#claim(`${siteKey} ${assignment.join(' ')}`)) continue;
        mutationCount++;
        // Both builds usually have the comparison.
        if (this.#claim(JSON.stringify([...choices.values]))) this.#directed.push(choices);
      }
      this.#mutationCounts.set(siteKey, mutationCount);
    }
  }

  #proposeAlternatives({ draws, choices }: ChoiceRecord, isInteresting: boolean, isNew: boolean): void {
    if (!isInteresting) {
      for (const draw of draws)
        if (draw.key.startsWith('patch:')) this.#proposeAlternative(choices, draw, 'skipped', 0, true);
      return;
    }
    let context = 0;
    for (const draw of draws) {
      const { key, kind, value } = draw;
      const alternatives =
        draw.labels ?? (kind === 'length' ? [0, 2, 3] : kind === 'number' ? [0] : kind === 'string' ? [''] : []);
      const isEarly = key.matchAll(/[#[](\d+)/g).every(([, number]) => Number(number) <= MAX_OCCURRENCE);
      for (const alternative of isEarly ? alternatives : []) {
        if (alternative !== value) this.#proposeAlternative(choices, draw, alternative, context, isNew);
      }
      if (choices.values.has(key)) context = hashText(`${key} ${value}`, context);
    }
  }

  #proposeAlternative(
    choices: RunChoices,
    { key, kind }: Draw,
    value: ChoiceValue,
    context: number,
    isNew: boolean,
  ): void {
    const name = /([\w$]+)[^A-Za-z_$]*$/.exec(key.replace(/\.length$/, ''))?.[1] ?? '';
    const isRelevant =
      CONTROL_KEY_PATTERN.test(key) ||
      (!key.startsWith('with:') && (name === 'input' || /^input\.\d+\W*$/.test(key) || this.#options.names.has(name)));
    const isPlainValue = kind === 'string' || kind === 'number';
    const wildcard = generalizeKey(key);
    if (this.#claim(`${key} ${value}`)) {
      this.#claim(`${key} ${value} ${context}`);
      (isRelevant && !isPlainValue ? this.#directed : this.#contextual).push(assignChoices(choices, [[key, value]]));
    } else if (isRelevant && !isPlainValue && this.#claim(`${key} ${value} ${context}`)) {
      const choicesInContext = assignChoices(choices, [[key, value]]);
      if (isNew) this.#contextual.unshift(choicesInContext);
      else this.#contextual.push(choicesInContext);
    }
    // A second occurrence shows a loop, which may need the same answer each time.
    if (isRelevant && /#2|\[1\]/.test(key) && this.#claim(`${wildcard} ${value}`))
      this.#directed.push(assignChoices(choices, [[wildcard, value]]));
  }

  /** Whether `name` is claimed for the first time. */
  #claim(name: string): boolean {
    return this.#proposed.size < this.#proposed.add(name).size;
  }

  #mutateRandomly(): RunChoices {
    const random = this.#random;
    const randomSeed = random.nextInteger();
    const randomKeys: string[] = [];
    if (this.#usesRandomness || random.nextBoolean(0.3)) randomKeys.push(RUN_ID_KEY);
    if (random.nextBoolean(0.5)) randomKeys.push(START_TIME_KEY);
    if (this.corpus.length === 0 || random.nextBoolean(0.1))
      return { ...NO_CHOICES, randomSeed, randomKeys, fillProbability: random.pickItem([0.1, 0.3]) };

    const [first, second] = [random.pickItem(this.corpus), random.pickItem(this.corpus)];
    const { draws, choices } = first.isNearChange || !second.isNearChange ? first : second;
    const assignments: Assignment[] = [];
    const controlDraws = draws.filter(({ key }) => CONTROL_KEY_PATTERN.test(key));
    for (let count = random.pickItem([1, 1, 2, 2, 3, 5]); count > 0 && draws.length > 0; count--) {
      const { key, labels } = random.pickItem(
        controlDraws.length > 0 && random.nextBoolean(0.4) ? controlDraws : draws,
      );
      if (labels && random.nextBoolean(0.1)) assignments.push([generalizeKey(key), random.pickItem(labels)]);
      else randomKeys.push(key);
    }
    // Two conditions that different runs have met may both be needed.
    if (random.nextBoolean(0.3)) assignments.push(...random.pickItem(this.corpus).choices.values);
    return {
      ...assignChoices(choices, assignments),
      randomSeed,
      randomKeys,
      fillProbability: random.pickItem([0, 0, 0, 0.05]),
    };
  }
}

/** `choices` with `assignments`. A wildcard replaces the choices that it stands for. */
export function assignChoices(choices: RunChoices, assignments: readonly Assignment[]): RunChoices {
  const values = new Map(choices.values);
  for (const [key, value] of assignments) {
    if (key.includes('*'))
      for (const specific of values.keys()) if (generalizeKey(specific) === key) values.delete(specific);
    values.set(key, value);
  }
  return { values, seedValues: choices.seedValues };
}
