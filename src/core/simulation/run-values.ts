import { generateActivityResult } from '../agents/dialect.js';
import type { Failure, Payload } from '../history/history.js';
import type { ChoiceSource } from './choices.js';
import type { DeclarationIndex, DeclarationKind } from './declarations.js';
import { convertJsonSchema } from './json-schema.js';
import type { Call } from './operations/operation.js';
import { type GenerationHints, ValueGenerator } from './value-generator.js';
import { type PayloadConversion, UNTYPED_METADATA_KEY, type UntypedLocation } from './workflow-instance.js';

export interface RunValuesOptions {
  readonly choices: ChoiceSource;
  readonly declarations: DeclarationIndex;
  readonly hints: GenerationHints;
  readonly converter: PayloadConversion;
  /** Mark untyped objects in payload metadata, so that reads of them can be observed. Not for a saved history. */
  readonly marksUntyped: boolean;
}

/** The payloads of one generated run: arguments, results and failures. */
export class RunValues {
  /** The values of the run, by key. */
  readonly generated = new Map<string, unknown>();
  /** How a dialect describes a result, by key: "calls lookUp". */
  readonly labels = new Map<string, string>();
  /** The payload converter has refused a value, as the default one does a bigint. No real run has such a value. */
  hasUnconvertibleValue = false;
  readonly #options: RunValuesOptions;
  readonly #generator: ValueGenerator;

  constructor(options: RunValuesOptions) {
    this.#options = options;
    this.#generator = new ValueGenerator(options.choices, options.declarations.buildInterface.schemas, options.hints);
  }

  generateArguments(key: string, kind: DeclarationKind, name: string, untypedCount: number): Payload[] {
    const declaration = this.#options.declarations.findDeclaration(kind, name);
    const values = this.#generator.generateArguments(key, declaration, untypedCount);
    this.generated.set(key, values);
    return values.map((value) => this.#toPayload(value));
  }

  generateResult({ kind, name, key, input }: Call): Payload {
    const { choices, declarations, hints, converter } = this.#options;
    let drawCount = 0;
    const answer =
      kind === 'activity' &&
      generateActivityResult(
        {
          activityType: name,
          // Only a dialect's own activities need their input decoded.
          get input() {
            return input.map((payload) => converter.fromPayload(payload));
          },
        },
        {
          pick: (count) => {
            const labels = Array.from({ length: count }, (_, index) => String(index));
            return Number(choices.select(`${key}/${drawCount++}`, labels));
          },
          generateFromJsonSchema: (schema) =>
            new ValueGenerator(choices, convertJsonSchema(schema), hints).generateRoot(`${key}/${drawCount++}`, 0),
        },
      );
    if (answer) {
      this.labels.set(key, answer.label);
      return converter.toPayload(answer.value);
    }
    const value = this.#generator.generateRoot(key, declarations.findDeclaration(kind, name)?.result);
    this.generated.set(key, value);
    return this.#toPayload(value);
  }

  generateFailure(key: string, mayBeRetryable: boolean): Failure {
    const { choices } = this.#options;
    const type = this.#generator.generateText(`failure:${key}.type`, 'Error');
    const message = this.#generator.generateText(`failure:${key}.message`, 'generated failure');
    const nonRetryable = choices.select(`failure:${key}.nonRetryable`, mayBeRetryable ? ['true', 'false'] : ['true']);
    const hasDetails = choices.select(`failure:${key}.details`, ['absent', 'present']) === 'present';
    const detail = hasDetails && this.#toPayload(this.#generator.generateRoot(`failure:${key}.details[0]`, undefined));
    if (type !== 'Error') this.labels.set(key, `fails with ${JSON.stringify(type)}`);
    return {
      message,
      source: 'TypeScriptSDK',
      applicationFailureInfo: {
        type,
        nonRetryable: nonRetryable === 'true',
        details: detail ? { payloads: [detail] } : null,
      },
    };
  }

  #toPayload(value: unknown): Payload {
    let payload: Payload;
    try {
      payload = this.#options.converter.toPayload(value);
    } catch {
      this.hasUnconvertibleValue = true;
      return {};
    }
    const { untypedKeys } = this.#generator;
    if (!this.#options.marksUntyped || untypedKeys.size === 0) return payload;
    const locations = [...findUntypedLocations(value, [], untypedKeys)];
    if (locations.length === 0) return payload;
    const marker = new TextEncoder().encode(JSON.stringify(locations));
    return { ...payload, metadata: { ...payload.metadata, [UNTYPED_METADATA_KEY]: marker } };
  }
}

/** Children come before their parents. */
function* findUntypedLocations(
  value: unknown,
  path: readonly string[],
  keys: ReadonlyMap<object, string>,
): Generator<UntypedLocation> {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return;
  for (const [name, child] of Object.entries(value)) yield* findUntypedLocations(child, [...path, name], keys);
  const key = keys.get(value);
  if (key) yield { path, key };
}
