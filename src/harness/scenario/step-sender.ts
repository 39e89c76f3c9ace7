import { randomUUID } from 'node:crypto';
import { formatScenarioStep, type Scenario } from '../../core/config/scenario.js';
import type { CallOutcome, StepResponse } from '../../core/rehearsal/report.js';
import type { ExecutionSnapshot } from '../../core/scenario/execution-snapshot.js';
import type { ScenarioStepCursor } from '../../core/scenario/scenario-step-cursor.js';
import type { NamespaceProxy } from '../proxy/namespace-proxy.js';
import type { TaskInterceptor } from '../proxy/task-interceptor.js';
import type { LiveBuild } from './live-build.js';

/** Sends a scenario's steps through a build's client, and collects their responses. The run continues meanwhile. */
export class StepSender {
  /** The step in progress, until `settle`. */
  sent: { outcome?: CallOutcome; hadTaskFailure?: boolean; readonly build: LiveBuild } | undefined;
  readonly #outcomesByStep = new Map<number, CallOutcome>();
  readonly #pendingUpdates = new Set<Promise<unknown>>();
  readonly #scenario: Scenario;
  readonly #cursor: ScenarioStepCursor;
  readonly #proxy: NamespaceProxy;
  readonly #interceptor: TaskInterceptor;

  constructor(scenario: Scenario, cursor: ScenarioStepCursor, proxy: NamespaceProxy, interceptor: TaskInterceptor) {
    this.#scenario = scenario;
    this.#cursor = cursor;
    this.#proxy = proxy;
    this.#interceptor = interceptor;
  }

  get answers(): StepResponse[] {
    return [...this.#outcomesByStep]
      .sort(([a], [b]) => a - b)
      .map(([index, outcome]) => ({
        step: index + 1,
        label: formatScenarioStep(this.#scenario.steps[index] ?? {}),
        ...outcome,
      }));
  }

  get hasPendingUpdates(): boolean {
    return this.#pendingUpdates.size > 0;
  }

  /** Resolves once every update has a result, which follows soon after its run closes. */
  async waitForUpdates(): Promise<void> {
    await Promise.all(this.#pendingUpdates);
  }

  /** Describes the first failed step that lacks `fails: true`. */
  describeFailure(redactMessage: (message?: string) => string): string | undefined {
    const failed = this.answers.find(
      ({ step, type }) => type !== 'completed' && type !== 'stopped' && !this.#scenario.steps[step - 1]?.fails,
    );
    return (
      failed && `The scenario's ${this.#cursor.formatStep(failed.step - 1)} failed: ${redactMessage(failed.message)}`
    );
  }

  send(build: LiveBuild): void {
    const sent: typeof this.sent = { build };
    const { workflowId, name } = this.#scenario;
    this.sent = sent;
    this.#interceptor.stepToken = randomUUID();
    build.child
      .call('sendStep', this.#proxy.namespace, workflowId ?? name, this.#cursor.index, this.#interceptor.stepToken)
      .then((outcome) => {
        sent.outcome = outcome;
        this.#interceptor.notifyChange();
      }, this.#proxy.onFailure);
  }

  /** Stores the outcome of the step in progress, and advances the cursor unless the step must be sent again. */
  settle(state: ExecutionSnapshot): void {
    const { outcome, hadTaskFailure, build } = this.sent as Required<NonNullable<typeof this.sent>>;
    const { index, step: { waitFor, update, query, run } = {} } = this.#cursor;
    const failed = outcome.type !== 'completed';
    this.sent = undefined;
    this.#interceptor.stepToken = undefined;
    this.#interceptor.deferredCalls.length = 0;
    if (failed && hadTaskFailure) return;
    if (waitFor && !failed && !outcome.value) {
      this.#cursor.deferQuery(state);
      return;
    }
    if (failed || query || run) this.#outcomesByStep.set(index, outcome);
    else if (update) this.#collectUpdate(index, build);
    this.#cursor.advance(state);
  }

  #collectUpdate(index: number, { child }: LiveBuild): void {
    const update = child.call('getUpdateResult', this.#proxy.namespace, index).then((outcome) => {
      // A workflow may end before an update does. That is not a failure of the step.
      const outlivedWorkflow = /before the Update completed|workflow execution already completed/i.test(
        outcome.message ?? '',
      );
      this.#outcomesByStep.set(index, outlivedWorkflow ? { type: 'stopped' } : outcome);
      this.#pendingUpdates.delete(update);
      this.#interceptor.notifyChange();
    }, this.#proxy.onFailure);
    this.#pendingUpdates.add(update);
  }
}
