import { randomBytes } from 'node:crypto';
import type { Result } from '../../core/check/report.js';
import { getErrorMessage } from '../../core/error.js';
import type { History, HistorySource } from '../../core/history/history.js';
import type { TextScrubberOptions } from '../../core/privacy/text-scrubber.js';
import type { Checker } from '../check/checker.js';
import { serializeHistoryJson } from '../history/to-json.js';
import { decodePayloads } from '../replay/decode-payloads.js';
import type { BundledBuild } from '../replay/replay-service.js';
import type { Replayer } from '../replay/replayer.js';
import { extractVocabulary } from './code-vocabulary.js';
import { listPayloadBatches } from './payload-batches.js';
import { scrubEvents } from './scrub-events.js';

/** A report lists like differences once, so each derived value of a loop takes a round. */
const MAX_CORRECTION_ROUNDS = 100;

export type ScrubResult = { readonly text: string } | { readonly refusal: string };

/** Replaces the data in histories, and verifies on a build that each keeps its status and findings. */
export class HistoryScrubber {
  readonly #checker: Checker;
  /** Undefined if there can be no codec. */
  readonly #decoder: Replayer | undefined;
  readonly #options: Omit<TextScrubberOptions, 'runStartMs'>;

  /** `checker` has one build, whose bundle is `bundled`. */
  constructor(
    checker: Checker,
    { bundle, worker }: BundledBuild,
    { hasCodecServer, keepNumbers }: { hasCodecServer: boolean; keepNumbers: boolean | undefined },
  ) {
    const replayer = checker.builds[0]?.replayer;
    this.#checker = checker;
    this.#decoder = hasCodecServer || replayer?.build.workerOptions ? replayer : undefined;
    const workerNames = [worker.taskQueue ?? '', worker.namespace ?? 'default'];
    const vocabulary = extractVocabulary(bundle.code, JSON.parse(Buffer.from(bundle.map).toString()), workerNames);
    this.#options = { key: randomBytes(32).toString('hex'), vocabulary, keepNumbers };
  }

  /** Decodes the payloads of `history` in place. */
  async scrubHistory(source: HistorySource, history: History): Promise<ScrubResult> {
    const original = await this.#checkSource(source);
    if (original.status === 'error') return { refusal: original.findings[0]?.message ?? "It can't be checked." };
    const corrections = new Map<number, Map<string, string>>();
    for (let round = 0; ; round++) {
      let text: string;
      try {
        if (round === 0) await this.#decodePayloads(history, source.namespace ?? '');
        text = serializeHistoryJson(scrubEvents(history, this.#options, corrections));
      } catch (error) {
        return { refusal: `It can't be scrubbed: ${getErrorMessage(error)}` };
      }
      // The exact content of the file, without the metadata that only the server has.
      const scrubbed = await this.#checkSource({ name: source.name, bytes: Buffer.from(text) });
      if (serializeVerdict(scrubbed) === serializeVerdict(original)) return { text };
      const mayCorrect = original.status === 'pass' && scrubbed.status === 'changed' && round < MAX_CORRECTION_ROUNDS;
      if (!mayCorrect || !addCorrections(corrections, scrubbed)) return { refusal: describeChange(original, scrubbed) };
    }
  }

  async #decodePayloads(history: History, namespace: string): Promise<void> {
    if (!this.#decoder) return;
    const batches = listPayloadBatches(history, namespace);
    const decodedBatches = await decodePayloads(this.#decoder, batches);
    for (const [batchIndex, { payloads }] of batches.entries()) {
      for (const [index, payload] of payloads.entries())
        Object.assign(payload, { data: null, externalPayloads: [] }, decodedBatches[batchIndex]?.[index]);
    }
  }

  async #checkSource(source: HistorySource): Promise<Result> {
    return (await this.#checker.check(source))[0]?.result as Result;
  }
}

/**
 * A value that the workflow computes, such as a total, no longer matches once its operands are replaced. The build
 * computed its own from scrubbed data alone, so that one is recorded instead. Returns whether any is new.
 */
function addCorrections(corrections: Map<number, Map<string, string>>, { findings }: Result): boolean {
  let hasAdded = false;
  for (const { eventId, differences = [] } of findings) {
    for (const { recorded, replayed } of differences) {
      if (!eventId || !recorded || !replayed || !/^(".*"|-?\d[\d.e+-]*)$/.test(replayed)) continue;
      const eventCorrections = corrections.getOrInsert(eventId, new Map());
      hasAdded ||= !eventCorrections.has(recorded);
      eventCorrections.getOrInsert(recorded, replayed);
    }
  }
  return hasAdded;
}

function describeChange(original: Result, { status, findings: [finding] }: Result): string {
  if (status === 'error') return `The scrubbed history can't be checked. ${finding?.message}`;
  const change = status === original.status ? 'its findings' : `its status from ${original.status} to ${status}`;
  const location = finding?.eventId ? ` at event ${finding.eventId}` : '';
  return `Scrubbing changes ${change}${location}: the workflow depends on a value that was replaced.`;
}

function serializeVerdict({ status, findings }: Result): string {
  return JSON.stringify([
    status,
    findings.map(({ kind, eventId, differences }) => [kind, eventId, differences?.length]),
  ]);
}
