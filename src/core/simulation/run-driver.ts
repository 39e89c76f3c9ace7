import type { Payload } from '../history/history.js';
import type { ChoiceSource, ChoiceValue, RunChoices } from './choices.js';
import type { Job, Operation, Outcome } from './operations/operation.js';
import { startRun } from './run-start.js';
import { type RunEnvironment, SimulatedRun } from './simulated-run.js';
import { type ActivationInput, DEFAULT_HANDLER, type PayloadConversion } from './workflow-instance.js';

export const EVENT_LIMIT_KEY = 'eventLimit';
export const DEFAULT_EVENT_LIMIT = 30;
export const MAX_EVENT_LIMIT = 400;
export const CANCEL = 'cancel';
const STOP = 'stop';
/** A default handler gets a message with this name. */
const UNLISTED_MESSAGE_NAME = 'unlisted';
/** By default a run that only waits on timers gets a message after this many have fired. */
const TIMERS_BEFORE_MESSAGE = 3;
/** A choice among pending operations has the oldest and the newest, so that a wide fan-out stays small. */
const MAX_OPERATION_LABEL_COUNT = 6;
const MAX_EVENTS_PER_TASK = 6;
const EVENT_INTERVALS_MS = { '1s': 1000, '1h': 3_600_000, '40d': 40 * 86_400_000 };

export interface DriverEnvironment extends Omit<RunEnvironment, 'selectOutcome'> {
  readonly workflowType: string;
  readonly choices: ChoiceSource;
  readonly converter: PayloadConversion;
  /** The `length` of the workflow function, for when its parameters have no types. */
  readonly parameterCount: number;
  /** Signals that other runs have handled. They can arrive before this run sets its handler. */
  readonly knownSignals: readonly string[];
}

/** Something that happened to a run. */
export interface RunEvent {
  readonly key: string;
  /** An operation's label, or `signal`, `update` or `cancel`. */
  readonly subject: string;
  readonly outcome?: Outcome;
  /** The name of a signal or an update. */
  readonly name?: string;
}

/** Decides, by a run's choices, what happens to it next. */
export class RunDriver {
  readonly run: SimulatedRun;
  readonly events: RunEvent[] = [];
  readonly #environment: DriverEnvironment;
  readonly #choices: ChoiceSource;
  /** The choices that would repeat a replayed history. */
  readonly #recordedChoices = new Map<string, ChoiceValue>();
  readonly #recordedPayloads = new Map<string, Payload | readonly Payload[]>();
  readonly #startedKeys = new Set<string>();
  #lastEventKey = 'start';

  constructor(environment: DriverEnvironment) {
    this.#environment = environment;
    this.#choices = environment.choices;
    this.run = new SimulatedRun({
      ...environment,
      selectOutcome: (operation) => this.#selectOutcome(operation, Infinity),
    });
  }

  /** Starts a new run, and completes its first workflow task. */
  async startRun(): Promise<void> {
    const { values, workflowType, parameterCount } = this.#environment;
    const input = values.generateArguments('input', 'workflow', workflowType, parameterCount);
    startRun(this.run, this.#choices, { ...this.#environment, input });
    await this.#completeTask();
  }

  /** Brings a run to where a recorded history ends. */
  async replayActivations(activations: readonly ActivationInput[]): Promise<void> {
    for (const activation of activations) {
      if (this.run.failure) return;
      for (const job of activation.jobs ?? []) this.#recordMessage(job);
      await this.run.replayActivation(activation, (operation, outcome, result) => {
        this.#recordedChoices.set(this.#getOutcomeKey(operation), outcome);
        if (result) this.#recordedPayloads.set(operation.key, result);
        if (!operation.isLocal) this.#recordedChoices.set(`next:${this.#lastEventKey}`, operation.key);
        this.#addOperationEvent(operation, outcome);
      });
    }
    await this.run.endReplay();
  }

  /** Choices that make a new run follow the replayed history, as far as its code and types allow. */
  getRecordedChoices(): Required<Pick<RunChoices, 'values'>> & { seedValues: ReadonlyMap<string, unknown> } {
    const decode = (payload: Payload): unknown => this.#environment.converter.fromPayload(payload);
    const seedValues = new Map<string, unknown>();
    for (const [key, payloads] of this.#recordedPayloads) {
      try {
        seedValues.set(key, Array.isArray(payloads) ? payloads.map(decode) : decode(payloads as Payload));
      } catch {
        // The workflow never read this payload, so its encoding can be unknown.
      }
    }
    return { values: this.#recordedChoices, seedValues };
  }

  /** The number of events after which the run is left open. */
  drawEventLimit(): number {
    return this.#choices.draw(EVENT_LIMIT_KEY, {
      kind: 'setting',
      defaultValue: DEFAULT_EVENT_LIMIT,
      generate: (random) => random.pickItem([10, 60, 60, 120]),
      isValid: (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= MAX_EVENT_LIMIT,
    });
  }

  /** Runs workflow tasks until the run closes, can't go on, or has had `eventLimit` events. */
  async advanceRun(eventLimit: number, onWaiting?: () => Promise<void>): Promise<void> {
    while (this.run.isRunning && this.events.length < eventLimit && this.#deliverEvent(this.#listEvents())) {
      await this.#completeTask(eventLimit);
      if (!this.run.failure) await onWaiting?.();
    }
  }

  /** More events can arrive before a worker takes the task. */
  async #completeTask(eventLimit = Infinity): Promise<void> {
    for (let count = 1; count < MAX_EVENTS_PER_TASK && this.events.length < eventLimit; count++) {
      const labels = this.#listEvents().filter((label) => label !== STOP);
      const label = this.#choices.select(`with:${this.#lastEventKey}`, ['nothing', ...labels]);
      if (label === 'nothing') break;
      this.#applyEvent(label);
    }
    const suggestedAfter = this.#choices.select('info.continueAsNewSuggested', ['never', '0', '2', '5']);
    this.run.isContinueAsNewSuggested ||= this.events.length >= Number(suggestedAfter);
    await this.run.runTask();
  }

  #deliverEvent(labels: readonly string[]): boolean {
    const label = this.#choices.select(`next:${this.#lastEventKey}`, labels);
    if (label !== STOP) this.#applyEvent(label);
    return label !== STOP;
  }

  /** What can happen next, the default first. */
  #listEvents(): string[] {
    const { run } = this;
    const { instance, knownSignals } = this.#environment;
    const operations = [...run.pending.values()];
    const calls = operations.filter(({ fireTimeMs }) => fireTimeMs === undefined).map(({ key }) => key);
    if (calls.length > MAX_OPERATION_LABEL_COUNT)
      calls.splice(MAX_OPERATION_LABEL_COUNT - 1, calls.length - MAX_OPERATION_LABEL_COUNT);
    const latestMs = this.#getLatestTimeMs();
    const timers = operations.filter(({ fireTimeMs = Infinity }) => fireTimeMs <= latestMs && fireTimeMs < Infinity);
    const timer = timers.slice(0, 1).map(({ key }) => key);

    const handlers = instance.getHandlers();
    const messages = (['signal', 'update'] as const)
      .flatMap((kind) =>
        [...handlers[kind].keys()].map((name) => `${kind}:${name === DEFAULT_HANDLER ? UNLISTED_MESSAGE_NAME : name}`),
      )
      .sort((a, b) => run.countOccurrences(a) - run.countOccurrences(b));
    const earlySignals = knownSignals.map((name) => `signal:${name}`).filter((label) => !messages.includes(label));
    const isMessageDue =
      run.countOccurrences('timer') > TIMERS_BEFORE_MESSAGE && run.countOccurrences(messages[0] ?? '') === 0;
    const usual = isMessageDue ? [...calls, ...messages, ...timer] : [...calls, ...timer, ...messages];
    return [...(usual.length > 0 ? usual : [STOP]), ...earlySignals, ...(run.countOccurrences(CANCEL) ? [] : [CANCEL])];
  }

  /** No event can come later than the first timer or deadline. */
  #getLatestTimeMs(): number {
    let latestMs = Infinity;
    for (const { fireTimeMs, deadlineMs } of this.run.pending.values())
      latestMs = Math.min(latestMs, fireTimeMs ?? deadlineMs ?? Infinity);
    return latestMs;
  }

  #applyEvent(label: string): void {
    const { run } = this;
    const { log } = run;
    const latestMs = this.#getLatestTimeMs();
    const [handle, operation] = run.pending.entries().find(([, { key }]) => key === label) ?? [];
    const interval = this.#choices.select('clock.now', ['1s', '1h', '40d']);
    const timeMs = operation?.fireTimeMs ?? Math.min(log.nowMs + EVENT_INTERVALS_MS[interval], latestMs - 1);
    log.nowMs = Math.max(log.nowMs, timeMs);
    if (handle && operation) {
      run.resolveOperation(handle, this.#selectOutcome(operation, latestMs));
      return;
    }
    if (label === CANCEL) {
      log.appendEvent('WorkflowExecutionCancelRequested', {});
      run.addJob({ cancelWorkflow: {} });
      this.#addMessageEvent(CANCEL, '');
      return;
    }
    const kind = label.startsWith('signal:') ? 'signal' : 'update';
    const name = label.slice(kind.length + 1);
    const key = this.#addMessageEvent(kind, name);
    const { values, instance } = this.#environment;
    const input = values.generateArguments(key, kind, name, instance.getHandlers()[kind].get(name) ?? 1);
    if (kind === 'signal') {
      const originatingEventId = log.appendEvent('WorkflowExecutionSignaled', {
        signalName: name,
        input: { payloads: input },
      });
      run.addJob({ signalWorkflow: { signalName: name, input, originatingEventId } } as unknown as Job);
    } else {
      const doUpdate = { id: key, protocolInstanceId: key, name, input, meta: { updateId: key }, runValidator: true };
      run.updates.addRequest(doUpdate);
      run.addJob({ doUpdate });
    }
  }

  #selectOutcome(operation: Operation, latestMs: number): Outcome {
    const outcome = this.#choices.select(this.#getOutcomeKey(operation), operation.listOutcomes(latestMs));
    this.#addOperationEvent(operation, outcome);
    return outcome;
  }

  #getOutcomeKey({ key }: Operation): string {
    return `${this.#startedKeys.has(key) ? 'ending' : 'outcome'}:${key}`;
  }

  #addOperationEvent({ key, label, isLocal }: Operation, outcome: Outcome): void {
    if (outcome === 'starts') this.#startedKeys.add(key);
    if (!isLocal) this.#lastEventKey = outcome === 'starts' ? `start:${key}` : key;
    this.events.push({ key, subject: label, outcome });
  }

  #addMessageEvent(subject: string, name: string): string {
    const key = this.run.createKey(subject, name);
    this.#lastEventKey = key;
    this.events.push({ key, subject, name });
    return key;
  }

  #recordMessage({ initializeWorkflow, signalWorkflow, doUpdate, cancelWorkflow }: Job): void {
    if (initializeWorkflow) this.#recordedPayloads.set('input', initializeWorkflow.arguments ?? []);
    const subject = signalWorkflow ? 'signal' : doUpdate ? 'update' : cancelWorkflow && CANCEL;
    if (!subject) return;
    const name = signalWorkflow?.signalName ?? doUpdate?.name ?? '';
    this.#recordedChoices.set(`next:${this.#lastEventKey}`, name ? `${subject}:${name}` : subject);
    this.#recordedPayloads.set(this.#addMessageEvent(subject, name), signalWorkflow?.input ?? doUpdate?.input ?? []);
  }
}
