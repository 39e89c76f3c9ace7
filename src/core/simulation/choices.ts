import { hashText, Random } from './random.js';

export type ChoiceValue = string | number;

/**
 * Everything that decides a generated run. A choice has a key such as `input.0.total` or `outcome:activity:ship#2`, so
 * changing one leaves the others in place, and the same choices can drive another build. A key with `*` for its
 * numbers stands for every occurrence. A choice that is not listed takes its default, which is the simplest value.
 */
export interface RunChoices {
  readonly values: ReadonlyMap<string, ChoiceValue>;
  /** Recorded values to start from, by the key of their root, such as `input` or `activity:charge#1`. */
  readonly seedValues?: ReadonlyMap<string, unknown> | undefined;
  /** Keys that get a random value. */
  readonly randomKeys?: readonly string[] | undefined;
  /** The probability with which a choice that is not listed is random. */
  readonly fillProbability?: number | undefined;
  readonly randomSeed?: number | undefined;
}

export type DrawKind = 'label' | 'number' | 'length' | 'string' | 'untyped' | 'setting';

/** One choice that a run has made. */
export interface Draw {
  readonly key: string;
  readonly kind: DrawKind;
  readonly value: ChoiceValue;
  /** The alternatives of a `label`. */
  readonly labels?: readonly string[] | undefined;
}

export interface DrawRequest<Value extends ChoiceValue> {
  readonly kind: DrawKind;
  readonly defaultValue: Value;
  /** What a recorded value implies. */
  readonly seedValue?: Value | undefined;
  readonly labels?: readonly string[];
  generate(random: Random): Value;
  isValid(value: ChoiceValue): boolean;
}

export const NO_CHOICES: RunChoices = { values: new Map() };

/** `activity:poll#3.items[0]` becomes `activity:poll#*.items[*]`. */
export function generalizeKey(key: string): string {
  return key.replace(/(?<=[#[])\d+/g, '*');
}

/** Answers the choices of one run, and records them. */
export class ChoiceSource {
  readonly #choices: RunChoices;
  readonly #draws = new Map<string, Draw>();
  readonly #resolved = new Map<string, ChoiceValue>();
  #hasWildcards = false;

  constructor(choices: RunChoices) {
    this.#choices = choices;
    for (const [key, value] of choices.values) {
      if (!key.includes('*')) continue;
      this.#hasWildcards = true;
      this.#resolved.set(key, value);
    }
  }

  get draws(): Draw[] {
    return [...this.#draws.values()];
  }

  /** Choices that repeat this run with no randomness. */
  get resolved(): RunChoices {
    return { values: this.#resolved, seedValues: this.#choices.seedValues };
  }

  getSeedValue(key: string): unknown {
    return this.#choices.seedValues?.get(key);
  }

  draw<Value extends ChoiceValue>(key: string, request: DrawRequest<Value>): Value {
    const earlier = this.#draws.get(key)?.value;
    if (earlier !== undefined && request.isValid(earlier)) return earlier as Value;
    const { values, randomKeys, fillProbability, randomSeed = 0 } = this.#choices;
    const keepValid = (value: ChoiceValue | undefined): Value | undefined =>
      value !== undefined && request.isValid(value) ? (value as Value) : undefined;
    const implied = keepValid(this.#hasWildcards ? values.get(generalizeKey(key)) : undefined) ?? request.seedValue;
    let value = keepValid(values.get(key)) ?? implied;
    const isRandom = randomKeys?.includes(key);
    if (isRandom || (value === undefined && fillProbability)) {
      const random = new Random(hashText(key, randomSeed));
      if (isRandom || random.nextBoolean(fillProbability ?? 0)) value = request.generate(random);
    }
    value ??= request.defaultValue;
    this.#draws.set(key, { key, kind: request.kind, value, labels: request.labels });
    if (value !== request.defaultValue || (implied !== undefined && value !== implied)) this.#resolved.set(key, value);
    return value;
  }

  /** One of `labels`; by default the first. */
  select<Label extends string>(key: string, labels: readonly Label[], seedValue?: Label): Label {
    if (labels.length === 1) return labels[0] as Label;
    return this.draw(key, {
      kind: 'label',
      labels,
      defaultValue: labels[0] as Label,
      seedValue,
      generate: (random) => random.pickItem(labels),
      isValid: (value) => labels.includes(value as Label),
    });
  }
}
