import type { ParameterList, SchemaId, ValueSchema } from '../interface/build-interface.js';
import { findSchemaMismatch } from '../interface/schema-mismatch.js';
import { type ChoiceSource, type ChoiceValue, generalizeKey } from './choices.js';
import { createDefaultString, type Dictionary, generateNumber, generateString } from './primitive-values.js';
import { inferKinds, UNTYPED_LABELS, type UntypedShapes } from './untyped-shapes.js';

/** Below this depth, lists are empty by default, so that recursive types end. */
const SHALLOW_DEPTH = 5;
/** Below this depth, lists are empty and optional properties absent whatever the choices. */
const MAX_DEPTH = 12;
/** Only a type that no finite value fits goes this deep. */
const MAX_REQUIRED_DEPTH = 60;
export const MAX_LIST_LENGTH = 1200;
/** Past this many values in one run, lists are empty. */
const MAX_VALUE_COUNT = 20_000;
const DURATIONS = ['1 minute', '1 second', '1 hour', '30 days'];
const EPOCH_MS = Date.UTC(2026, 0, 1);
const DAY_MS = 86_400_000;
const ANY: ValueSchema = { kind: 'any' };

export interface GenerationHints {
  readonly dictionary: Dictionary;
  readonly shapes: UntypedShapes;
}

/** Generates values that fit declared types. Each leaf is one choice, whose key is its path. */
export class ValueGenerator {
  /** The objects that stand for untyped values, with their keys. Reads of them teach their shapes. */
  readonly untypedKeys = new Map<object, string>();
  readonly #choices: ChoiceSource;
  readonly #schemas: readonly ValueSchema[];
  readonly #hints: GenerationHints;
  /** A parameter's key has its index, which is the same in both builds. Its default value takes after its name. */
  readonly #parameterNames = new Map<string, string>();
  #valueCount = 0;

  constructor(choices: ChoiceSource, schemas: readonly ValueSchema[], hints: GenerationHints) {
    this.#choices = choices;
    this.#schemas = schemas;
    this.#hints = hints;
  }

  /** A value of the type `id`, or an untyped one. */
  generateRoot(key: string, id: SchemaId | undefined): unknown {
    return this.#generate(key, id, this.#choices.getSeedValue(key), 0);
  }

  /** Arguments for `list`. Without it, `untypedCount` untyped ones. */
  generateArguments(key: string, list: ParameterList | undefined, untypedCount: number): unknown[] {
    const seed = this.#choices.getSeedValue(key);
    if (list) return this.#generateTuple(key, list, seed, 0);
    const seeds: unknown[] = Array.isArray(seed) ? seed : [];
    return Array.from({ length: Math.max(untypedCount, seeds.length) }, (_, index) =>
      this.#generateUntyped(`${key}.${index}`, seeds[index], 1),
    );
  }

  generateText(key: string, defaultValue: string, seed?: unknown): string {
    return this.#choices.draw(key, {
      kind: 'string',
      defaultValue,
      seedValue: typeof seed === 'string' ? seed : undefined,
      generate: (random) => generateString(random, this.#hints.dictionary, defaultValue),
      isValid: (value) => typeof value === 'string',
    });
  }

  #generate(key: string, id: SchemaId | undefined, seed: unknown, depth: number): unknown {
    const schema = this.#schemas[id ?? -1] ?? ANY;
    this.#valueCount++;
    if (depth > MAX_REQUIRED_DEPTH || (depth > MAX_DEPTH && this.#valueCount > MAX_VALUE_COUNT)) return undefined;
    switch (schema.kind) {
      case 'any':
        return this.#generateUntyped(key, seed, depth);
      case 'never':
      case 'undefined':
        return undefined;
      case 'null':
        return null;
      case 'literal':
        return schema.value;
      case 'boolean':
        return this.#choices.select(key, ['false', 'true'], seed === true ? 'true' : undefined) === 'true';
      case 'number':
        return this.#generateNumber(key, seed);
      case 'bigint':
        return BigInt(Math.trunc(this.#generateNumber(key, seed)));
      case 'string':
        return this.generateText(
          key,
          createDefaultString(key, this.#parameterNames.get(key.replace(/\[\d+\]$/, ''))),
          seed,
        );
      case 'duration':
        return this.#choices.select(key, DURATIONS);
      case 'date':
        return new Date(EPOCH_MS + (Math.trunc(this.#generateNumber(key, undefined)) % 10_000) * DAY_MS);
      case 'bytes':
        return new TextEncoder().encode(this.generateText(key, 'bytes'));
      case 'template':
        return this.#fits(seed, id)
          ? seed
          : String.raw(
              { raw: schema.texts },
              ...schema.parts.map((part, index) => this.#generate(`${key}.${index}`, part, undefined, depth + 1)),
            );
      case 'array':
        return this.#generateList(key, schema.element, seed, depth);
      case 'set':
        return new Set(this.#generateList(key, schema.element, seed, depth));
      case 'map':
        return new Map(
          this.#generateList(`${key}.keys`, schema.key, undefined, depth).map((mapKey, index) => [
            mapKey,
            this.#generate(`${key}[${index}]`, schema.value, undefined, depth + 1),
          ]),
        );
      case 'tuple':
        return this.#generateTuple(key, schema, seed, depth);
      case 'object':
        return this.#generateObject(key, schema, seed, depth);
      case 'union':
        return this.#generateMember(key, schema.members, seed, depth);
    }
  }

  #fits(seed: unknown, id: SchemaId | undefined): boolean {
    return seed !== undefined && id !== undefined && !findSchemaMismatch(seed, id, this.#schemas);
  }

  #generateNumber(key: string, seed: unknown): number {
    return this.#choices.draw(key, {
      kind: 'number',
      defaultValue: 1,
      seedValue: typeof seed === 'number' ? seed : undefined,
      generate: (random) => generateNumber(random, this.#hints.dictionary),
      isValid: Number.isFinite,
    });
  }

  #generateLength(key: string, defaultLength: number, seedLength: number | undefined, depth: number): number {
    if (this.#valueCount > MAX_VALUE_COUNT || depth > MAX_DEPTH) return 0;
    return this.#choices.draw(`${key}.length`, {
      kind: 'length',
      defaultValue: depth > SHALLOW_DEPTH ? 0 : defaultLength,
      seedValue: seedLength && Math.min(seedLength, MAX_LIST_LENGTH),
      generate: (random) => random.pickItem(depth > SHALLOW_DEPTH ? [0, 0, 1] : [0, 1, 2, 2, 3, 3, 5, 12]),
      isValid: (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= MAX_LIST_LENGTH,
    });
  }

  #generateList(key: string, element: SchemaId | undefined, seed: unknown, depth: number): unknown[] {
    const seeds: unknown[] | undefined = Array.isArray(seed) ? seed : undefined;
    if (this.#schemas[element ?? -1]?.kind === 'never') return [];
    return Array.from({ length: this.#generateLength(key, 1, seeds?.length, depth) }, (_, index) =>
      this.#generate(`${key}[${index}]`, element, seeds?.[index], depth + 1),
    );
  }

  #generateTuple(key: string, { parameters, rest }: ParameterList, seed: unknown, depth: number): unknown[] {
    const seeds: unknown[] = Array.isArray(seed) ? seed : [];
    for (const [index, { name }] of parameters.entries()) this.#parameterNames.set(`${key}.${index}`, name);
    const values = parameters.map(({ schema, optional }, index) =>
      this.#generateProperty(`${key}.${index}`, schema, optional, seeds[index], depth),
    );
    if (rest !== undefined) {
      const restSeeds = Array.isArray(seed) ? seeds.slice(parameters.length) : undefined;
      values.push(...this.#generateList(`${key}.rest`, rest, restSeeds, depth));
    }
    return values.slice(0, values.findLastIndex((value) => value !== undefined) + 1);
  }

  #generateProperty(key: string, id: SchemaId, isOptional: boolean, seed: unknown, depth: number): unknown {
    if (isOptional && depth > MAX_DEPTH) return undefined;
    const seedLabel = seed === undefined ? undefined : 'present';
    if (isOptional && this.#choices.select(`${key}?`, ['absent', 'present'], seedLabel) === 'absent') return undefined;
    const schema = this.#schemas[id];
    if (!isOptional || schema?.kind !== 'union') return this.#generate(key, id, seed, depth + 1);
    const members = schema.members.filter((member) => this.#schemas[member]?.kind !== 'undefined');
    return this.#generateMember(key, members, seed, depth + 1);
  }

  #generateObject(key: string, schema: ValueSchema & { kind: 'object' }, seed: unknown, depth: number): object {
    const seeds = new Map(Object.entries(typeof seed === 'object' && seed ? seed : {}));
    const entries = schema.properties.map(({ name, schema: id, optional }): [string, unknown] => [
      name,
      this.#generateProperty(`${key}.${name}`, id, optional, seeds.get(name), depth),
    ]);
    const { additional } = schema;
    if (additional !== undefined) {
      const names = [...seeds.keys()].filter((name) => !schema.properties.some((property) => property.name === name));
      const count = this.#generateLength(
        `${key}.keys`,
        entries.length > 0 ? 0 : 1,
        seed ? names.length : undefined,
        depth,
      );
      for (let index = 0; index < count; index++) {
        const name = this.generateText(`${key}.keys[${index}]`, `key${index + 1}`, names[index]);
        const value = this.#generate(`${key}[${index}]`, additional, seeds.get(name), depth + 1);
        if (!entries.some(([existing]) => existing === name)) entries.push([name, value]);
      }
    }
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  #generateMember(key: string, members: readonly SchemaId[], seed: unknown, depth: number): unknown {
    // A present value is the default, except where a recursive type has to end.
    const rank = (id: SchemaId): number => {
      const kind = this.#schemas[id]?.kind ?? '';
      if (/^(undefined|null)$/.test(kind)) return depth > SHALLOW_DEPTH ? 0 : 1;
      return depth > SHALLOW_DEPTH ? (/^(object|tuple)$/.test(kind) ? 2 : 1) : 0;
    };
    const byLabel = new Map<string, SchemaId>();
    for (const id of members.toSorted((a, b) => rank(a) - rank(b))) {
      const label = this.#getMemberLabel(id);
      byLabel.set(byLabel.has(label) ? `${label} ${byLabel.size}` : label, id);
    }
    if (byLabel.size === 0) return undefined;
    if (depth > MAX_DEPTH) return this.#generate(key, byLabel.values().next().value, seed, depth);
    const seedLabel = seed === undefined ? undefined : byLabel.entries().find(([, id]) => this.#fits(seed, id))?.[0];
    return this.#generate(
      key,
      byLabel.get(this.#choices.select(`${key}|`, [...byLabel.keys()], seedLabel)),
      seed,
      depth,
    );
  }

  /** A member is named for its literal or its discriminant, so that comparisons can select it, in either build. */
  #getMemberLabel(id: SchemaId): string {
    const schema = this.#schemas[id] ?? ANY;
    const candidates =
      schema.kind === 'object' ? schema.properties.map((each) => this.#schemas[each.schema]) : [schema];
    return String(candidates.find((candidate) => candidate?.kind === 'literal')?.value ?? schema.kind);
  }

  #generateUntyped(key: string, seed: unknown, depth: number): unknown {
    const reads = this.#hints.shapes.get(generalizeKey(key));
    const kinds = inferKinds(reads);
    const samples = { ...UNTYPED_LABELS, string: createDefaultString(key), number: 1 };
    const choice = this.#choices.draw<ChoiceValue>(key, {
      kind: 'untyped',
      defaultValue: depth > MAX_DEPTH ? samples.null : samples[kinds[0] ?? 'object'],
      seedValue: toUntypedChoice(seed),
      labels: kinds.length === 0 ? [samples.object, samples.false, samples.true] : undefined,
      generate: (random) => {
        const kind = random.pickItem(kinds.length > 0 ? kinds : (['string', 'number', 'true', 'false'] as const));
        if (kind === 'string') return generateString(random, this.#hints.dictionary, samples.string);
        return kind === 'number' ? generateNumber(random, this.#hints.dictionary) : samples[kind];
      },
      // A choice made before the reads were known may not support them.
      isValid: (value) => kinds.length === 0 || kinds.some((kind) => kind === getUntypedKind(value)),
    });
    if (choice === samples.array) return this.#generateList(key, undefined, seed, depth);
    if (choice === samples.true || choice === samples.false || choice === samples.null) return JSON.parse(choice);
    if (choice !== samples.object) return choice;

    const seeds = new Map(Object.entries(typeof seed === 'object' && seed ? seed : {}));
    const names = new Set([...seeds.keys(), ...(kinds[0] === 'object' ? (reads ?? []) : [])]);
    const entries = [...names]
      .filter((name) => !name.startsWith('@@'))
      .filter((name) => this.#choices.select(`${key}.${name}?`, ['present', 'absent']) === 'present')
      .map((name) => [name, this.#generate(`${key}.${name}`, undefined, seeds.get(name), depth + 1)]);
    const value: object = Object.fromEntries(entries);
    this.untypedKeys.set(value, key);
    return value;
  }
}

function toUntypedChoice(value: unknown): ChoiceValue | undefined {
  if (value === undefined || typeof value === 'string' || typeof value === 'number') return value;
  if (typeof value !== 'object' || value === null) return String(value);
  return Array.isArray(value) ? UNTYPED_LABELS.array : UNTYPED_LABELS.object;
}

function getUntypedKind(choice: ChoiceValue): string {
  return Object.entries(UNTYPED_LABELS).find(([, label]) => label === choice)?.[0] ?? typeof choice;
}
