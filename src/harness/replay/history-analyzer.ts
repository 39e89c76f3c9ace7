import { findDialect } from '../../core/agents/dialect.js';
import { type AgentEvent, deriveAgentEvents } from '../../core/agents/events.js';
import { extractRunMetadata, type HistoryAnalysis } from '../../core/check/history-analysis.js';
import { type RunSummary, summarizeRun } from '../../core/continuation/open-run.js';
import type { Finding } from '../../core/finding.js';
import { getFindingsStatus } from '../../core/finding-kinds.js';
import { diagnoseReplay } from '../../core/findings/diagnose.js';
import type { DiagnosisContext } from '../../core/findings/diagnosis-context.js';
import { createRunStateFindings } from '../../core/findings/run-state.js';
import { createPayloadFailureFinding, detectBundleProblem } from '../../core/findings/setup-problem.js';
import { detectUnreadablePayloads, excludeUnreadablePayloads } from '../../core/findings/unreadable-payloads.js';
import { inferWorkflowId, UNKNOWN_WORKFLOW_ID } from '../../core/findings/workflow-id.js';
import type { History, HistorySource } from '../../core/history/history.js';
import { createAlternativeReadings, LOSSY_PAYLOADS_PROBLEM } from '../../core/history/lossy-payloads.js';
import { planReplay } from '../../core/history/replay-plan.js';
import { extractRecordedSteps, type RecordedSteps } from '../../core/steps/recorded-steps.js';
import { canRename, isNameCheckedByCore, renameStep } from '../../core/steps/rename-step.js';
import type { Step } from '../../core/steps/step.js';
import type { Bundle } from '../sdk/bundle-file.js';
import type { ReplayWorker } from '../sdk/replay-worker.js';
import type { LoadedBuild } from '../sdk/worker-options.js';
import { type ContextOptions, DiagnosisContextFactory } from './context-factory.js';
import { FindingDescriber } from './finding-describer.js';
import type { ActivationCapture, AnalyzeOptions, ReplaySettings } from './replay-settings.js';

export interface CapturedAnalysis extends HistoryAnalysis {
  /** Only with `captureActivations`. */
  readonly capture?: ActivationCapture | undefined;
  /** Only with `summarize`. */
  readonly summary?: RunSummary | undefined;
}

type ReplayOutcome = Pick<CapturedAnalysis, 'findings' | 'gates' | 'renamable' | 'explanation' | 'capture' | 'summary'>;

/** Computes the findings of one history at a time. It runs in a build's process. */
export class HistoryAnalyzer {
  readonly #worker: ReplayWorker;
  readonly #bundle: Bundle;
  readonly #hasConverter: boolean;
  readonly #settings: ReplaySettings;
  readonly #contextFactory: DiagnosisContextFactory;
  readonly #describer: FindingDescriber;
  /** Capturing stacks is slow, and a second replay is slower, so capture stays on while consecutive histories need it. */
  #lastNeededStacks = false;

  constructor(worker: ReplayWorker, loaded: LoadedBuild, bundle: Bundle, settings: ReplaySettings) {
    this.#worker = worker;
    this.#bundle = bundle;
    this.#hasConverter = Boolean(loaded.options.dataConverter?.payloadConverterPath);
    this.#settings = settings;
    this.#contextFactory = new DiagnosisContextFactory(worker, loaded, settings);
    this.#describer = new FindingDescriber(worker, this.#contextFactory, bundle, settings);
  }

  async analyze(history: History, source: HistorySource, options: AnalyzeOptions): Promise<CapturedAnalysis> {
    const recording = extractRecordedSteps(history);
    const plan = planReplay(history);
    this.#worker.codecs.reset(history);
    let outcome: ReplayOutcome;
    try {
      if (plan.events.length === 0) outcome = { findings: createRunStateFindings({ plan }) };
      else if (options.control) outcome = await this.#runControl(history, source, recording);
      else outcome = await this.#computeFindings(history, source, recording, options);
    } catch (error) {
      const { failure } = this.#worker.codecs;
      if (failure === undefined) throw error;
      outcome = { findings: [createPayloadFailureFinding(failure)] };
    }
    return {
      ...extractRunMetadata(history),
      ...(plan.stuck && { stuck: true }),
      ...(recording.markers.length > 0 && { markers: recording.markers }),
      ...outcome,
      ...(options.agentEvents && { agentEvents: await this.#deriveAgentEvents(history, source, recording) }),
    };
  }

  async #computeFindings(
    history: History,
    source: HistorySource,
    recording: RecordedSteps,
    { detail: withDetail = false, captureActivations, summarize }: AnalyzeOptions,
  ): Promise<ReplayOutcome> {
    const withStacks = withDetail || this.#lastNeededStacks;
    let context = await this.#replay(history, source, { withStacks, recording, captureActivations });
    const { encodedActivations } = context.trace;
    let findings = diagnoseReplay(context);
    const status = getFindingsStatus(findings);
    this.#lastNeededStacks = findings.some(({ timeline }) => timeline);
    if (status !== 'pass') {
      const problem = this.#detectSetupProblem(context) ?? (await this.#detectLossyPayloads(context, source, findings));
      if (problem) return { findings: [problem] };
    }

    if (this.#lastNeededStacks && !context.trace.hasStacks) {
      const repeated = await this.#contextFactory.replay(context.history, source, { withStacks: true, recording });
      // Nondeterministic code may pass the second time, which must not replace the first result.
      if (getFindingsStatus(diagnoseReplay(repeated)) === status) context = repeated;
    }
    const exclusion = status === 'pass' ? undefined : excludeUnreadablePayloads(context.recording, this.#hasConverter);
    if (exclusion) context = { ...context, recording: exclusion.recording };
    const description =
      findings.length > 0 || withDetail ? await this.#describer.describe(context, source, withDetail) : undefined;
    findings = description?.findings ?? findings;
    return {
      findings: exclusion && context.trace.verdict.type === 'accepted' ? [...findings, exclusion.note] : findings,
      gates: context.trace.patchCalls.map(({ stack, ...call }) => ({
        ...call,
        ...(withDetail && description?.locator.locateStack(stack)),
      })),
      renamable: this.#selectControlStep(recording)?.name,
      explanation: description?.explanation,
      summary:
        summarize && (summarize !== 'pending' || context.plan.open)
          ? summarizeRun(history, context.recording, context.trace, {
              isOpen: context.plan.open,
              withShapes: summarize === 'shapes',
            })
          : undefined,
      capture: encodedActivations && {
        activations: encodedActivations,
        taskQueue: history.taskQueue,
        namespace: this.#contextFactory.getIdentity(history, source, recording).namespace,
        hidesValues: !this.#settings.showPayloads && (source.confidential || this.#worker.codecs.used),
      },
    };
  }

  /** The self-test: replays `history` with one step renamed, which must produce a finding. */
  async #runControl(history: History, source: HistorySource, recording: RecordedSteps): Promise<ReplayOutcome> {
    const step = this.#selectControlStep(recording);
    const context = await this.#replay(step ? createControlHistory(history, step) : history, source, {});
    // Where core compares names, only core's rejection counts.
    const isMissedByCore = context.trace.verdict.type === 'accepted' && isNameCheckedByCore(recording, step);
    return { findings: isMissedByCore ? [] : diagnoseReplay(context).map(({ kind }) => ({ kind, message: '' })) };
  }

  #selectControlStep(recording: RecordedSteps): Step | undefined {
    const steps = recording.steps.filter(canRename);
    return (
      steps.find(({ name }) => name === this.#settings.control) ??
      steps.find(({ kind }) => kind !== 'local-activity') ??
      steps[0]
    );
  }

  /** A history with no workflow id is replayed with a placeholder, and again if its steps reveal the real id. */
  async #replay(history: History, source: HistorySource, options: ContextOptions): Promise<DiagnosisContext> {
    if (history.workflowId) return this.#contextFactory.replay(history, source, options);
    const context = await this.#contextFactory.replay({ ...history, workflowId: UNKNOWN_WORKFLOW_ID }, source, options);
    const workflowId = inferWorkflowId(context);
    return workflowId ? this.#contextFactory.replay({ ...history, workflowId }, source, options) : context;
  }

  #detectSetupProblem({ trace }: DiagnosisContext): Finding | undefined {
    const { sourceMap, isImported } = this.#worker;
    const unreadable = detectUnreadablePayloads(trace, this.#hasConverter);
    if (unreadable || trace.verdict.type !== 'task-failed') return unreadable;
    const { packages } = this.#bundle;
    return detectBundleProblem(trace.verdict.failure, { isImported, packages }, (stack) =>
      sourceMap.locateStackTrace(stack),
    );
  }

  /** Findings are void if another history that would have been saved as the same file gives different ones. */
  async #detectLossyPayloads(
    context: DiagnosisContext,
    source: HistorySource,
    findings: readonly Finding[],
  ): Promise<Finding | undefined> {
    for (const history of createAlternativeReadings(context.history)) {
      const alternative = await this.#contextFactory.replay(history, source);
      if (summarizeReplay(alternative, diagnoseReplay(alternative)) !== summarizeReplay(context, findings))
        return {
          kind: 'unreadable-history',
          message: LOSSY_PAYLOADS_PROBLEM.message,
          fix: LOSSY_PAYLOADS_PROBLEM.next,
        };
    }
    return undefined;
  }

  /** Returns `undefined` if the payloads can't be decoded. */
  async #deriveAgentEvents(
    history: History,
    source: HistorySource,
    encodedRecording: RecordedSteps,
  ): Promise<readonly AgentEvent[] | undefined> {
    if (!findDialect(encodedRecording.steps)) return [];
    const recording = await this.#contextFactory
      .decodeRecording(encodedRecording, history, source)
      .catch(() => undefined);
    if (!recording) return undefined;
    const transcript = await this.#describer.createAgentTranscript({ history, recording }, source);
    return transcript ? deriveAgentEvents(history, recording, transcript) : [];
  }
}

/** Renames `step`, and drops the events after the next workflow task starts, since the replay is rejected by then. */
function createControlHistory(history: History, step: Step): History {
  const nextTaskIndex = history.events.findIndex(
    (event, index) => index >= Number(step.eventId) && event.workflowTaskStartedEventAttributes,
  );
  const events = nextTaskIndex < 0 ? history.events : history.events.slice(0, nextTaskIndex + 1);
  return renameStep({ ...history, events }, step, `${step.name}-control`);
}

function summarizeReplay({ replayed }: DiagnosisContext, findings: readonly Finding[]): string {
  return JSON.stringify([
    findings.map(({ kind, eventId }) => [kind, eventId]),
    replayed.map(({ kind, name }) => [kind, name]),
  ]);
}
