import type { AgentTranscript } from '../../core/agents/agent-transcript.js';
import type { Finding } from '../../core/finding.js';
import { diagnoseReplay } from '../../core/findings/diagnose.js';
import type { CodeLocation, DiagnosisContext, SourceLocator } from '../../core/findings/diagnosis-context.js';
import { buildExplanation, type Explanation } from '../../core/findings/explanation.js';
import type { HistorySource } from '../../core/history/history.js';
import { createRedactor } from '../../core/privacy/redaction.js';
import { findDivergence } from '../../core/steps/alignment.js';
import { canRename, renameStep } from '../../core/steps/rename-step.js';
import type { Bundle } from '../sdk/bundle-file.js';
import type { ReplayWorker } from '../sdk/replay-worker.js';
import type { DiagnosisContextFactory } from './context-factory.js';
import type { ReplaySettings } from './replay-settings.js';

export interface FindingDescription {
  readonly findings: Finding[];
  readonly explanation: Explanation | undefined;
  readonly locator: SourceLocator;
}

/** Turns a replay into the findings that a report shows: with source locations, and without hidden payload values. */
export class FindingDescriber {
  readonly #worker: ReplayWorker;
  readonly #contextFactory: DiagnosisContextFactory;
  readonly #bundle: Bundle;
  readonly #settings: ReplaySettings;

  constructor(worker: ReplayWorker, contextFactory: DiagnosisContextFactory, bundle: Bundle, settings: ReplaySettings) {
    this.#worker = worker;
    this.#contextFactory = contextFactory;
    this.#bundle = bundle;
    this.#settings = settings;
  }

  async describe(
    replay: DiagnosisContext,
    source: HistorySource,
    withExplanation: boolean,
  ): Promise<FindingDescription> {
    const agentTranscript = await this.createAgentTranscript(replay, source);
    const showValues = this.#canShowValues(source);
    const redactor = showValues ? undefined : createRedactor(replay, this.#bundle.code);
    const context: DiagnosisContext = {
      ...replay,
      agentTranscript,
      locator: this.#createLocator(replay.history.workflowType),
      lookahead: await this.#replayPastDivergence(replay, source),
      redactor,
    };
    const findings = diagnoseReplay(context);
    const explanation = withExplanation
      ? buildExplanation(context.history, context.recording, {
          showValues,
          agentTranscript,
          replay: { context, findings },
        })
      : undefined;
    return { findings, explanation, locator: context.locator };
  }

  createAgentTranscript(
    context: Pick<DiagnosisContext, 'history' | 'recording'>,
    source: HistorySource,
  ): Promise<AgentTranscript | undefined> {
    return this.#contextFactory.createAgentTranscript(context, source, () => this.#canShowValues(source));
  }

  #canShowValues(source: HistorySource): boolean {
    return Boolean(this.#settings.showPayloads) || !(source.confidential || this.#worker.codecs.used);
  }

  /**
   * Core stops at the first mismatched command. A replay with the recorded step renamed to match it shows whether that
   * command is a new step or a renamed one.
   */
  async #replayPastDivergence(
    { history, trace, recording, replayed }: DiagnosisContext,
    source: HistorySource,
  ): Promise<DiagnosisContext['lookahead']> {
    if (trace.verdict.type !== 'rejected') return undefined;
    const {
      recorded: [expected],
      replayed: [actual],
    } = findDivergence(recording.steps, replayed);
    if (!expected || !canRename(expected) || expected.kind !== actual?.kind || expected.id !== actual.id)
      return undefined;
    const outcomeEventId = Number(recording.outcomes.get(Number(expected.eventId))?.eventId ?? Infinity);
    const nextTaskIndex = history.events.findIndex(
      (event, index) => index > outcomeEventId && event.workflowTaskStartedEventAttributes,
    );
    const events = nextTaskIndex < 0 ? history.events : history.events.slice(0, nextTaskIndex + 1);
    const renamed = await this.#contextFactory.replay(
      renameStep({ ...history, events }, expected, actual.name),
      source,
    );
    return renamed.replayed.length >= replayed.length ? renamed.replayed.slice(replayed.indexOf(actual)) : undefined;
  }

  /** A stack with no frame in user code is located at the workflow function. */
  #createLocator(workflowType: string): SourceLocator {
    const { sourceMap, workflows } = this.#worker;
    const addFallback = (location: CodeLocation): CodeLocation => {
      const workflow = location.source ? undefined : (workflows.get(workflowType) ?? workflows.get('default'));
      const position = workflow ? sourceMap.findCodePosition(String(workflow)) : undefined;
      return { ...(position && sourceMap.locateStack([position])), ...location };
    };
    return {
      locateStack: (stack) => addFallback(sourceMap.locateStack(stack ?? [])),
      locateError: (stack) => addFallback(sourceMap.locateStackTrace(stack)),
    };
  }
}
