import path from 'node:path';
import type { PayloadCodec, SerializationContext } from '@temporalio/common';
import { getErrorMessage } from '../../core/error.js';
import type { PayloadFailure } from '../../core/findings/setup-problem.js';
import { getFailureText } from '../../core/findings/task-failed.js';
import type { Failure, History, Payload } from '../../core/history/history.js';
import { arePayloadsIdentical } from '../../core/history/payload.js';
import { EXPLORER_IDENTITY } from '../../core/simulation/events/event-log.js';
import { getStepContext, type WorkflowIdentity } from '../../core/steps/serialization-context.js';
import type { Step } from '../../core/steps/step.js';
import type { Sdk } from './load-sdk.js';

/** The SDK's failure converter drops an error's class, so its storage errors are recognized by their messages. */
const STORAGE_ERROR = /storage|\bdriver\b/i;

/** The part of `@temporalio/common` that retrieves payloads from external storage. */
interface StorageInternals {
  ExternalStorageRunner: new (
    storage: unknown,
    options: object,
  ) => { retrieve(payloads: Payload[]): Promise<Payload[]> };
  /** Only in an SDK that passes references through the codecs. */
  externalStorageReferenceDecodeVisitOptions?(options: object): {
    transformPayloads(payloads: Payload[], context: SerializationContext): Promise<Payload[]>;
  };
}

type PayloadTransform = (payloads: Payload[], context: SerializationContext) => Promise<Payload[]>;

/** A build's codecs and external storage, and their effect on the current history. */
export class ReplayCodecs {
  /** For the SDK. It encodes nothing: core never reads a command's payloads, and encoding may call a key service. */
  readonly decodeOnlyCodecs: PayloadCodec[];
  /** A payload was decoded or retrieved, so its value is not readable in the history itself. */
  used = false;
  failure: PayloadFailure | undefined;
  readonly #codecs: readonly PayloadCodec[];
  readonly #retrievePayloads: PayloadTransform | undefined;
  #isBypassed = false;

  constructor(sdk: Sdk, codecs: readonly PayloadCodec[], externalStorage: unknown) {
    this.#codecs = codecs;
    const combinedCodec: PayloadCodec = {
      encode: async (payloads) => payloads,
      decode: (payloads, context) => this.#applyCodecs(payloads, context),
    };
    this.decodeOnlyCodecs = codecs.length > 0 ? [combinedCodec] : [];
    if (externalStorage) this.#retrievePayloads = createRetriever(sdk, externalStorage, this.decodeOnlyCodecs);
  }

  get active(): boolean {
    return !this.#isBypassed && (this.#codecs.length > 0 || Boolean(this.#retrievePayloads));
  }

  /** Call it before each history, or with no argument before payloads from elsewhere. */
  reset(history?: History): void {
    this.#isBypassed = history?.events[0]?.workflowExecutionStartedEventAttributes?.identity === EXPLORER_IDENTITY;
    // The SDK retrieves an activation's payloads by itself, unobserved.
    this.used = this.active && Boolean(this.#retrievePayloads);
    this.failure = undefined;
  }

  /** Records that the SDK failed an activation before any workflow code ran. */
  recordSdkFailure(failure: Failure): void {
    const messages = [failure, failure.cause].flatMap((link) => (link ? getFailureText(link).message : []));
    // Some of the SDK's messages end with a whole job as JSON.
    const message = messages.join(': ').replace(/:? \{.*/s, '');
    this.failure ??= { component: STORAGE_ERROR.test(message) ? 'storage' : 'sdk', message };
  }

  /** Retrieves and decodes `payloads`. On failure it sets `failure` and rejects. */
  async decode(payloads: readonly Payload[], context: SerializationContext): Promise<Payload[]> {
    if (!this.active) return [...payloads];
    try {
      const retrieved = (await this.#retrievePayloads?.([...payloads], context)) ?? payloads;
      return await this.#applyCodecs(retrieved, context);
    } catch (error) {
      const messages = [error, (error as Error).cause].flatMap((link) => (link ? getErrorMessage(link) : []));
      this.failure ??= { component: 'storage', message: messages.join(': ') };
      throw error;
    }
  }

  async decodeResult(step: Step, result: Payload, identity: WorkflowIdentity): Promise<Payload | undefined> {
    return (await this.decode([result], getStepContext(step, identity)))[0];
  }

  /** Returns a recorded step with its payloads as the workflow created them. */
  async decodeStep(step: Step, identity: WorkflowIdentity): Promise<Step> {
    const payloads = { ...step.payloads };
    for (const [payloadPath, list] of Object.entries(payloads)) {
      // The server must read search attributes, so they never pass through a codec.
      if (list.length > 0 && !payloadPath.startsWith('searchAttributes.'))
        payloads[payloadPath] = await this.decode(list, getStepContext(step, identity));
    }
    return { ...step, payloads };
  }

  /** As on a worker, the first codec and the sandbox receive plain Uint8Arrays, never Buffers. */
  async #applyCodecs(payloads: readonly Payload[], context: SerializationContext | undefined): Promise<Payload[]> {
    if (this.#isBypassed || this.#codecs.length === 0) return [...payloads];
    // These are copies, because a codec may decode in place.
    let decoded = payloads.map(copyPayload);
    try {
      for (const codec of this.#codecs.toReversed()) decoded = await codec.decode(decoded, context);
    } catch (error) {
      // JSON.parse quotes its input, which may be what the codec has just decrypted.
      const message = error instanceof SyntaxError ? 'It threw a SyntaxError.' : getErrorMessage(error);
      this.failure ??= { component: 'codec', message };
      throw error;
    }
    this.used ||= !arePayloadsIdentical(payloads, decoded);
    return decoded.map(copyPayload);
  }
}

/** Returns a Buffer that shares the memory of `bytes`. */
export function toBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

function copyPayload(payload: Payload): Payload {
  const metadata = Object.entries(payload.metadata ?? {}).map(([key, bytes]) => [key, new Uint8Array(bytes)]);
  return { ...payload, metadata: Object.fromEntries(metadata), data: new Uint8Array(payload.data ?? []) };
}

function createRetriever(sdk: Sdk, externalStorage: unknown, codecs: PayloadCodec[]): PayloadTransform {
  // The package's `exports` name this module differently in each version.
  const internals = sdk.require<StorageInternals>(
    path.join(sdk.resolve('@temporalio/common'), '../internal-non-workflow/index.js'),
  );
  const runner = new internals.ExternalStorageRunner(externalStorage, {
    payloadCache: false,
    driverOperationLimit: (operation: () => unknown) => operation(),
  });
  const referenceDecoder = internals.externalStorageReferenceDecodeVisitOptions?.({ externalStorage, codecs });
  return async (payloads, context) =>
    runner.retrieve((await referenceDecoder?.transformPayloads(payloads, context)) ?? payloads);
}
