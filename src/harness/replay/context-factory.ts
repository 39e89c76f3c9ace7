import { AgentTranscript } from '../../core/agents/agent-transcript.js';
import { extractModelResults } from '../../core/agents/model-results.js';
import type { DiagnosisContext, SourceLocator } from '../../core/findings/diagnosis-context.js';
import type { History, HistorySource } from '../../core/history/history.js';
import { getPreResetRunIds, planReplay } from '../../core/history/replay-plan.js';
import { compileIgnorePatterns } from '../../core/steps/ignored-paths.js';
import { extractIssuedSteps } from '../../core/steps/issued-steps.js';
import { extractRecordedSteps, type RecordedSteps } from '../../core/steps/recorded-steps.js';
import type { WorkflowIdentity } from '../../core/steps/serialization-context.js';
import { readKnownCoreFlags } from '../sdk/core-flags.js';
import type { ReplayOptions, ReplayWorker } from '../sdk/replay-worker.js';
import type { LoadedBuild } from '../sdk/worker-options.js';
import type { ReplaySettings } from './replay-settings.js';

const NULL_SOURCE_LOCATOR: SourceLocator = { locateStack: () => ({}), locateError: () => ({}) };

export interface ContextOptions extends Omit<ReplayOptions, 'namespace'> {
  /** The result of `extractRecordedSteps(history)`, if the caller has it. */
  readonly recording?: RecordedSteps | undefined;
}

/** Replays a history, and assembles the `DiagnosisContext` that the finding rules read. */
export class DiagnosisContextFactory {
  readonly #worker: ReplayWorker;
  readonly #defaultNamespace: string;
  readonly #ignorePatterns: readonly RegExp[];
  readonly #knownCoreFlags: ReadonlySet<number> | undefined;

  constructor(worker: ReplayWorker, loaded: LoadedBuild, settings: ReplaySettings) {
    this.#worker = worker;
    this.#defaultNamespace = loaded.options.namespace ?? 'default';
    this.#knownCoreFlags = readKnownCoreFlags(loaded.sdk);
    this.#ignorePatterns = compileIgnorePatterns(settings.ignore ?? []);
  }

  /** The context has no source locations and redacts nothing. Rejects if a codec fails. */
  async replay(
    history: History,
    source: HistorySource,
    { recording = extractRecordedSteps(history), ...options }: ContextOptions = {},
  ): Promise<DiagnosisContext> {
    const { codecs } = this.#worker;
    const plan = planReplay(history);
    const { namespace } = this.getIdentity(history, source, recording);
    const trace = await this.#worker.replay({ ...history, events: plan.events }, { ...options, namespace });
    if (codecs.failure) throw new Error(codecs.failure.message);
    const decodedRecording = await this.decodeRecording(recording, history, source);

    const former = getPreResetRunIds(history);
    const runIds = former.length > 0 ? { former, current: history.runId } : undefined;
    return {
      history,
      plan,
      recording: decodedRecording,
      trace,
      replayed: extractIssuedSteps(trace.activations, decodedRecording),
      tolerance: {
        ignored: this.#ignorePatterns,
        timerCapMs: source.timerCapMs,
        timerDurationsMs: source.timerDurationsMs,
        hasStandardRetryDefaults: source.hasStandardRetryDefaults,
        lossy: history.lossy,
        runIds,
      },
      locator: NULL_SOURCE_LOCATOR,
      knownCoreFlags: this.#knownCoreFlags,
      workflowFunctionNames: this.#worker.workflowFunctionNames,
    };
  }

  /** Returns `recording` with its payloads decoded by the build's codecs. */
  async decodeRecording(recording: RecordedSteps, history: History, source: HistorySource): Promise<RecordedSteps> {
    const { codecs } = this.#worker;
    if (!codecs.active) return recording;
    const identity = this.getIdentity(history, source, recording);
    return { ...recording, steps: await Promise.all(recording.steps.map((step) => codecs.decodeStep(step, identity))) };
  }

  /** Returns `undefined` unless the history is that of an agent workflow. */
  async createAgentTranscript(
    { history, recording, replayed }: Pick<DiagnosisContext, 'history' | 'recording'> & Partial<DiagnosisContext>,
    source: HistorySource,
    canShowValues: () => boolean,
  ): Promise<AgentTranscript | undefined> {
    const identity = this.getIdentity(history, source, recording);
    const results = await Promise.all(
      extractModelResults(history, recording).map(
        async ([step, result]) => [step, await this.#worker.codecs.decodeResult(step, result, identity)] as const,
      ),
    );
    // Only now is it known whether a codec changed one of the results.
    return AgentTranscript.create({ recording, results, replayed, showValues: canShowValues() });
  }

  getIdentity({ workflowId, events }: History, source: HistorySource, recording: RecordedSteps): WorkflowIdentity {
    return { namespace: source.namespace ?? recording.namespace ?? this.#defaultNamespace, workflowId, events };
  }
}
