// Converts the history of a generated run to the scenario that repeats it on a real server.
import { isDeepStrictEqual } from 'node:util';
import { type EventTypeName, getEventTypeName } from '../../core/history/event-type.js';
import type { Failure, HistoryEvent, Payload } from '../../core/history/history.js';
import { decodePayloadValue, OpaquePayload } from '../../core/history/payload.js';
import { toMilliseconds, toNumber } from '../../core/history/proto-values.js';

/** A run is not idle while a shorter timer is pending, and `shortenTimers` leaves such a timer alone. */
const LONG_TIMER_MS = 1000;
/** A run that never ends is stopped after this many results and messages. */
const MAX_OPEN_EVENT_COUNT = 8;
/** Events that need nothing of a scenario. */
const PASSIVE_EVENT_PATTERN =
  /^(WorkflowTask(Scheduled|Started)|(ActivityTask|ChildWorkflowExecution)Started|WorkflowPropertiesModified)$/;

export type ActivityFake = { readonly returns: unknown } | { readonly fails: string };

type Step = Record<string, unknown>;

export interface GeneratedScenario {
  readonly args: readonly unknown[];
  readonly steps: readonly Step[];
  readonly activities: ReadonlyMap<string, ActivityFake>;
  readonly shortenTimers: boolean;
  /** A scenario does not control these: the real ones run. */
  readonly childTypes: ReadonlySet<string>;
  readonly outcome: 'completed' | 'failed' | 'stopped';
}

/** The run does something that a scenario can't express, such as a timeout or results out of order. */
class InexpressibleError extends Error {}

function assertExpressible(condition: unknown): asserts condition {
  if (!condition) throw new InexpressibleError();
}

/** Undefined if no scenario repeats the run. */
export function convertToScenario(events: readonly HistoryEvent[]): GeneratedScenario | undefined {
  try {
    return new ScenarioBuilder().build(events);
  } catch (error) {
    if (error instanceof InexpressibleError) return undefined;
    throw error;
  }
}

function decodeValues(payloads: { payloads?: readonly Payload[] | null } | null | undefined): unknown[] {
  const values = (payloads?.payloads ?? []).map(decodePayloadValue);
  assertExpressible(values.every((value) => !(value instanceof OpaquePayload)));
  return values;
}

function createFake(result: Parameters<typeof decodeValues>[0], failure: Failure | null | undefined): ActivityFake {
  return failure ? { fails: failure.message || 'Failed' } : { returns: decodeValues(result)[0] };
}

/** A scenario lets one thing happen at a time: first its next step if that is due, then activities, then timers. */
class ScenarioBuilder {
  #args: unknown[] = [];
  readonly #steps: Step[] = [];
  readonly #activities = new Map<string, ActivityFake>();
  readonly #childTypes = new Set<string>();
  readonly #pendingActivities = new Map<number, string>();
  readonly #pendingTimers = new Map<number, number>();
  readonly #endedActivities: string[] = [];
  /** The scenario that stops the run at each of its waiting points, where one can. */
  readonly #stoppedScenarios: (GeneratedScenario | undefined)[] = [];
  #pendingChildCount = 0;
  #firedTimerCount = 0;
  #hasLongTimerFired = false;
  #countsAtLastStep = { timers: 0, activities: 0 };
  /** The results and messages that the next workflow task will handle; the start counts as one. */
  #unhandledCount = 1;
  #wasLastTaskEmpty = false;

  build(events: readonly HistoryEvent[]): GeneratedScenario {
    for (const event of events) {
      const type = getEventTypeName(event.eventType);
      if (type === 'WorkflowExecutionCompleted') return this.#createScenario('completed');
      if (type === 'WorkflowExecutionFailed' || type === 'WorkflowExecutionCanceled')
        return this.#createScenario('failed');
      // The next run may never end, so the scenario stops this one at its last waiting point.
      if (type === 'WorkflowExecutionContinuedAsNew') return this.#selectStoppedScenario();
      this.#addEvent(type, event);
    }
    this.#addWaitingPoint();
    return this.#selectStoppedScenario();
  }

  #selectStoppedScenario(): GeneratedScenario {
    const scenario = this.#stoppedScenarios.slice(0, MAX_OPEN_EVENT_COUNT).findLast(Boolean);
    assertExpressible(scenario);
    return scenario;
  }

  #addEvent(type: EventTypeName | undefined, event: HistoryEvent): void {
    const eventId = toNumber(event.eventId);
    switch (type) {
      case 'WorkflowExecutionStarted':
        this.#args = decodeValues(event.workflowExecutionStartedEventAttributes?.input);
        break;
      case 'WorkflowTaskCompleted':
        this.#wasLastTaskEmpty = this.#unhandledCount === 0;
        this.#unhandledCount = 0;
        break;
      case 'ActivityTaskScheduled':
        this.#pendingActivities.set(eventId, event.activityTaskScheduledEventAttributes?.activityType?.name ?? '');
        break;
      case 'ActivityTaskCompleted':
      case 'ActivityTaskFailed': {
        const { activityTaskCompletedEventAttributes: completed, activityTaskFailedEventAttributes: failed } = event;
        this.#addExternalEvent();
        const [id, name = ''] = this.#pendingActivities.entries().next().value ?? [];
        assertExpressible(id === toNumber((completed ?? failed)?.scheduledEventId));
        this.#pendingActivities.delete(id);
        this.#endedActivities.push(name);
        this.#setFake(name, createFake(completed?.result, failed?.failure));
        break;
      }
      case 'MarkerRecorded': {
        const { markerName, details, failure } = event.markerRecordedEventAttributes ?? {};
        if (markerName !== 'core_local_activity') break;
        const [data] = decodeValues(details?.data) as [{ activity_type: string }];
        this.#setFake(data.activity_type, createFake(details?.result, failure));
        break;
      }
      case 'TimerStarted':
        this.#pendingTimers.set(eventId, toMilliseconds(event.timerStartedEventAttributes?.startToFireTimeout));
        break;
      case 'TimerCanceled':
        this.#pendingTimers.delete(toNumber(event.timerCanceledEventAttributes?.startedEventId));
        break;
      case 'TimerFired': {
        const id = toNumber(event.timerFiredEventAttributes?.startedEventId);
        assertExpressible(this.#pendingActivities.size + this.#pendingChildCount === 0);
        this.#addExternalEvent();
        this.#hasLongTimerFired ||= (this.#pendingTimers.get(id) ?? 0) >= LONG_TIMER_MS;
        this.#pendingTimers.delete(id);
        this.#firedTimerCount++;
        break;
      }
      case 'WorkflowExecutionSignaled': {
        const { signalName, input } = event.workflowExecutionSignaledEventAttributes ?? {};
        this.#addExternalEvent();
        this.#addStep({ signal: signalName }, decodeValues(input));
        break;
      }
      case 'WorkflowExecutionCancelRequested':
        this.#addExternalEvent();
        this.#addStep({ cancel: true });
        break;
      case 'WorkflowExecutionUpdateAccepted': {
        // This event follows the workflow task that handled the update.
        const { name, args } = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input ?? {};
        assertExpressible(this.#wasLastTaskEmpty);
        this.#wasLastTaskEmpty = false;
        this.#addWaitingPoint();
        this.#addStep({ update: name }, decodeValues(args));
        break;
      }
      case 'WorkflowExecutionUpdateCompleted':
        assertExpressible(!event.workflowExecutionUpdateCompletedEventAttributes?.outcome?.failure);
        break;
      case 'StartChildWorkflowExecutionInitiated':
        this.#childTypes.add(event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowType?.name ?? '');
        this.#pendingChildCount++;
        break;
      case 'ChildWorkflowExecutionCompleted':
        this.#addExternalEvent();
        this.#pendingChildCount--;
        break;
      case 'UpsertWorkflowSearchAttributes': {
        // Any other attribute must be registered with the dev server first.
        const fields = event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes?.indexedFields ?? {};
        assertExpressible(Object.keys(fields).every((name) => name === 'TemporalChangeVersion'));
        break;
      }
      default:
        assertExpressible(PASSIVE_EVENT_PATTERN.test(type ?? ''));
    }
  }

  #addExternalEvent(): void {
    assertExpressible(this.#unhandledCount++ === 0);
    this.#addWaitingPoint();
  }

  #addWaitingPoint(): void {
    const canStop = this.#pendingChildCount === 0;
    this.#stoppedScenarios.push(
      canStop ? this.#createScenario('stopped', this.#positionStep({ stop: true })) : undefined,
    );
  }

  /** A fake gives the same answer to every call. */
  #setFake(name: string, fake: ActivityFake): void {
    assertExpressible(isDeepStrictEqual(this.#activities.getOrInsert(name, fake), fake));
  }

  #addStep(action: Step, args: readonly unknown[] = []): void {
    assertExpressible(this.#pendingChildCount === 0);
    this.#steps.push(...this.#positionStep({ ...action, ...(args.length > 0 && { args }) }));
    this.#countsAtLastStep = { timers: this.#firedTimerCount, activities: this.#endedActivities.length };
  }

  /** `step`, with the waits and the `during` that make it due at the current waiting point. */
  #positionStep(step: Step): Step[] {
    const [activity] = this.#pendingActivities.values();
    const hasShortTimer = this.#pendingTimers.values().some((durationMs) => durationMs < LONG_TIMER_MS);
    const during = activity ?? (hasShortTimer ? { timer: true } : undefined);
    const lastEnded = this.#endedActivities.slice(this.#countsAtLastStep.activities).at(-1);
    const times = this.#endedActivities.filter((name) => name === lastEnded).length;
    return [
      ...(this.#firedTimerCount > this.#countsAtLastStep.timers
        ? [{ waitFor: { timers: this.#firedTimerCount } }]
        : []),
      ...(during && lastEnded ? [{ waitFor: { activity: lastEnded, times } }] : []),
      { ...step, ...(during && { during }) },
    ];
  }

  #createScenario(outcome: GeneratedScenario['outcome'], lastSteps: readonly Step[] = []): GeneratedScenario {
    return {
      args: this.#args,
      steps: [...this.#steps, ...lastSteps],
      activities: new Map(this.#activities),
      shortenTimers: this.#hasLongTimerFired,
      childTypes: new Set(this.#childTypes),
      outcome,
    };
  }
}
