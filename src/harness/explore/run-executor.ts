import { askQueries, type ObserverEnvironment, observeRun } from '../../core/continuation/observe-run.js';
import type { ObservationRequest, RunObservation, RunPrefix } from '../../core/continuation/run-observation.js';
import { abbreviateEvents, describeEvent, formatArguments } from '../../core/exploration/describe-run.js';
import type {
  ChoiceRecord,
  ExportedRun,
  GeneratedRun,
  RunTrace,
  SearchContext,
  TaskFailure,
  WaitingPoint,
} from '../../core/exploration/generated-run.js';
import { digestStep } from '../../core/exploration/run-difference.js';
import { getFailureText } from '../../core/findings/task-failed.js';
import { EventType } from '../../core/history/event-type.js';
import type { Failure } from '../../core/history/history.js';
import type { BuildInterface } from '../../core/interface/build-interface.js';
import { isSdkPatch } from '../../core/patches/patch-call-site.js';
import { ChoiceSource, generalizeKey, NO_CHOICES, type RunChoices } from '../../core/simulation/choices.js';
import { DeclarationIndex } from '../../core/simulation/declarations.js';
import { RunDriver } from '../../core/simulation/run-driver.js';
import { RunValues } from '../../core/simulation/run-values.js';
import { DEFAULT_HANDLER } from '../../core/simulation/workflow-instance.js';
import { extractIssuedSteps } from '../../core/steps/issued-steps.js';
import { extractRecordedSteps } from '../../core/steps/recorded-steps.js';
import type { ActivationRecord } from '../../core/steps/replay-trace.js';
import { encodeHistory } from '../history/encode.js';
import type { DirectInstance, DirectWorker } from '../sdk/direct-worker.js';
import type { ObservedCommand } from '../sdk/run-observer.js';
import { LEFT_OPERAND_FUNCTION_NAME, type ProbeRecorder } from './probe-recorder.js';

export interface ExecutorSettings {
  readonly buildInterface: BuildInterface;
  /** For each workflow type, the source files whose code it can reach. */
  readonly filesByType: ReadonlyMap<string, ReadonlySet<string>>;
  readonly taskQueue: string;
  readonly namespace: string;
  readonly sdkVersion: string;
  readonly coreFlags: readonly number[];
  readonly declinedPatchIds: readonly string[];
}

interface Session extends AsyncDisposable {
  readonly driver: RunDriver;
  readonly environment: ObserverEnvironment & { readonly instance: DirectInstance };
  readonly skippedPatchIds: Set<string>;
}

interface SessionOptions extends Partial<Pick<RunPrefix, 'taskQueue' | 'namespace'>> {
  readonly withStacks?: boolean | undefined;
  /** The run becomes a saved history. */
  readonly isExported?: boolean;
  /** The run continues a history, so `patched()` answers as on a worker. */
  readonly hasPrefix?: boolean;
}

/** The flag with which core sends a closing command last. The simulator's histories have it from their first task. */
const MOVE_TERMINAL_COMMANDS = 3;
const NO_RECORDED_STEPS = {
  ...extractRecordedSteps({ events: [] }),
  coreFlags: new Map([[MOVE_TERMINAL_COMMANDS, 0]]),
};

/** Generates, replays and continues runs of one build. It lives in that build's explorer process. */
export class RunExecutor {
  readonly #worker: DirectWorker;
  readonly #probes: ProbeRecorder;
  readonly #settings: ExecutorSettings;
  readonly #declarations = new Map<string, DeclarationIndex>();

  constructor(worker: DirectWorker, probes: ProbeRecorder, settings: ExecutorSettings) {
    this.#worker = worker;
    this.#probes = probes;
    this.#settings = settings;
  }

  async generateRun(context: SearchContext, choices: RunChoices): Promise<GeneratedRun | undefined> {
    await using session = await this.#openSession(context, choices, {});
    const { driver, environment } = session;
    const { run } = driver;
    const { waitingPoints, signals, eventLimit } = await this.#driveRun(session, context);
    const trace = this.#createTrace(run.records, run.failure, run.log.length, environment.instance);
    if (run.isRefused || environment.values.hasUnconvertibleValue) return undefined;
    // The commands of a failed task are never sent.
    const steps = run.failure ? trace.steps.filter(({ task }) => task < run.log.length) : trace.steps;
    return {
      ...trace,
      steps,
      ...getChoiceRecord(session, eventLimit),
      activations: run.replayActivations.map((activation) => this.#worker.encodeActivation(activation)),
      waitingPoints,
      closing: run.failure ? undefined : run.closing,
      lastTask: run.records.at(-1)?.task ?? 0,
      signals: [...signals],
      hasQueryHandler: environment.instance.getHandlers().query.size > 0,
      versioningBehavior: environment.instance.versioningBehavior,
    };
  }

  /** Passes the activations of another build's run to this build, and notes what it issues. */
  async replayRun({ activations, ...location }: RunPrefix): Promise<RunTrace> {
    await using instance = this.#createInstance(location, (_, callPatched) => callPatched());
    const records: ActivationRecord[] = [];
    for (const bytes of activations) {
      const activation = this.#worker.decodeActivation(bytes);
      const [task, jobs] = [activation.historyLength ?? 0, [...(activation.jobs ?? [])]];
      const { successful, failed } = await instance.activate(activation);
      if (failed) return this.#createTrace(records, failed.failure ?? {}, task, instance);
      records.push({ task, live: false, jobs, commands: successful?.commands ?? [] });
    }
    return this.#createTrace(records, undefined, 0, instance);
  }

  /** `omitsFailedTask` ends the history of a run that fails at its last waiting point. */
  async exportRun(context: SearchContext, choices: RunChoices, omitsFailedTask: boolean): Promise<ExportedRun> {
    await using session = await this.#openSession(context, choices, { isExported: true });
    const { driver, environment } = session;
    const { waitingPoints } = await this.#driveRun(session, context);
    this.#probes.takeFeedback();
    const lastPoint = driver.run.failure && omitsFailedTask ? waitingPoints.at(-1) : undefined;
    const events = driver.run.log.events.slice(0, lastPoint?.historyLength);
    const { generated, labels } = environment.values;
    const lastStarted = events.findLastIndex(({ eventType }) => eventType === EventType.WorkflowTaskStarted);
    const choiceKeys = [...environment.choices.resolved.values.keys()];
    // A result is shown where a choice has made it other than the default.
    const isChosen = (key: string): boolean =>
      choiceKeys.some((choiceKey) =>
        [key, generalizeKey(key)].some(
          (root) => choiceKey.startsWith(root) && !/^\d/.test(choiceKey.slice(root.length)),
        ),
      );
    const values = new Map(generated.entries().filter(([key]) => /^(signal|update):/.test(key) || isChosen(key)));
    const descriptions = driver.events.slice(0, lastPoint?.eventCount).map((event) => {
      const isRejected = event.subject === 'update' && !event.outcome && !driver.run.updates.isAccepted(event.key);
      return `${describeEvent(event, { values, labels })}${isRejected ? ' is rejected' : ''}`;
    });
    const patches = [...session.skippedPatchIds].map((id) => `the run began before patch ${id}`);
    return {
      history: encodeHistory(events),
      openHistory:
        driver.run.closing && !driver.run.failure ? encodeHistory(events.slice(0, lastStarted + 1)) : undefined,
      input: formatArguments((generated.get('input') ?? []) as unknown[]),
      events: abbreviateEvents([...patches, ...descriptions]),
    };
  }

  async observeRun(context: SearchContext, request: ObservationRequest): Promise<RunObservation> {
    const { prefix, choices, withDetail } = request;
    const { activations, ...location } = prefix ?? {};
    await using session = await this.#openSession(context, choices, {
      ...location,
      withStacks: withDetail,
      hasPrefix: Boolean(prefix),
    });
    const decoded = activations?.map((bytes) => this.#worker.decodeActivation(bytes));
    const { eventLimit, ...observation } = await observeRun(session.driver, session.environment, decoded, request);
    const { lastProbe } = this.#probes;
    return {
      ...observation,
      ...getChoiceRecord(session, eventLimit),
      skippedPatchIds: [...session.skippedPatchIds],
      lastProbe,
      feedback: this.#probes.takeFeedback(),
    };
  }

  async #driveRun(
    { driver, environment }: Session,
    { asksQueries }: SearchContext,
  ): Promise<{ waitingPoints: WaitingPoint[]; signals: Set<string>; eventLimit: number }> {
    const { run } = driver;
    const waitingPoints: WaitingPoint[] = [];
    const signals = new Set<string>();
    const onWaiting = async (): Promise<void> => {
      for (const name of environment.instance.getHandlers().signal.keys())
        if (name !== DEFAULT_HANDLER) signals.add(name);
      if (!run.isRunning) return;
      const activationCount = run.replayActivations.length;
      if (activationCount !== waitingPoints.at(-1)?.activationCount)
        waitingPoints.push({ activationCount, eventCount: driver.events.length, historyLength: run.log.length });
      if (asksQueries) await askQueries(driver, environment);
    };
    await driver.startRun();
    await onWaiting();
    const eventLimit = driver.drawEventLimit();
    await driver.advanceRun(eventLimit, onWaiting);
    return { waitingPoints, signals, eventLimit };
  }

  async #openSession(context: SearchContext, runChoices: RunChoices, options: SessionOptions): Promise<Session> {
    const { workflowType, knownSignals, skippablePatchIds, declinedPatchIds } = context;
    const { buildInterface, filesByType, sdkVersion, coreFlags } = this.#settings;
    const { taskQueue = this.#settings.taskQueue, namespace = this.#settings.namespace } = options;
    const { converter, sandbox } = this.#worker;
    const choices = new ChoiceSource(runChoices);
    const declarations = this.#declarations.getOrInsertComputed(
      workflowType,
      () => new DeclarationIndex(buildInterface, workflowType, filesByType.get(workflowType) ?? new Set()),
    );
    const skippedPatchIds = new Set<string>();
    const instance = this.#createInstance(
      { taskQueue, namespace, withStacks: options.withStacks },
      (id, callPatched) => {
        const isDeclined = declinedPatchIds.includes(id) || this.#settings.declinedPatchIds.includes(id);
        const isSkipped =
          !options.hasPrefix &&
          (isDeclined ||
            (skippablePatchIds.includes(id) && choices.select(`patch:${id}`, ['taken', 'skipped']) === 'skipped'));
        const isTaken = !isSkipped && callPatched();
        if (!isTaken && !isSdkPatch(id)) skippedPatchIds.add(id);
        return isTaken;
      },
    );
    const values = new RunValues({
      choices,
      declarations,
      converter,
      hints: context,
      marksUntyped: !options.isExported,
    });
    const environment: Session['environment'] = {
      instance,
      values,
      choices,
      converter,
      declarations,
      workflowType,
      taskQueue,
      namespace,
      sdkVersion,
      coreFlags,
      knownSignals,
      parameterCount:
        declarations.findDeclaration('workflow', workflowType) || options.hasPrefix
          ? 0
          : await this.#getParameterCount(context),
      describeFailure: (failure) => this.#describeFailure(failure),
      locateCommand: (command: ObservedCommand) =>
        command.replayCheckStack ? sandbox.sourceMap.locateStack(command.replayCheckStack) : {},
    };
    return {
      driver: new RunDriver(environment),
      environment,
      skippedPatchIds,
      [Symbol.asyncDispose]: async () => instance[Symbol.asyncDispose](),
    };
  }

  /** The workflows module loads with the first run, so a process that has had none makes one to see the function. */
  async #getParameterCount(context: SearchContext): Promise<number> {
    if (this.#worker.getParameterCount(context.workflowType) === undefined) {
      await using session = await this.#openSession(context, NO_CHOICES, { hasPrefix: true });
      await session.driver.startRun();
      this.#probes.takeFeedback();
    }
    return this.#worker.getParameterCount(context.workflowType) ?? 0;
  }

  #createInstance(
    options: Pick<RunPrefix, 'taskQueue' | 'namespace'> & Pick<SessionOptions, 'withStacks'>,
    onPatched: (id: string, callPatched: () => boolean) => boolean,
  ): DirectInstance {
    return this.#worker.createInstance({
      ...options,
      onPatched: (id, callPatched) => {
        if (!isSdkPatch(id)) this.#probes.recordPatch(id);
        return onPatched(id, callPatched);
      },
      onDecoded: (value, payload) => this.#probes.watchUntyped(value, payload),
      onActivation: () => this.#probes.startActivation(),
    });
  }

  #createTrace(
    records: readonly ActivationRecord[],
    failure: Failure | undefined,
    task: number,
    instance: DirectInstance,
  ): RunTrace {
    return {
      steps: extractIssuedSteps(records, NO_RECORDED_STEPS).map(digestStep),
      failure: failure && { ...this.#describeFailure(failure), task },
      bufferedSignals: instance.listBufferedSignals(),
      feedback: this.#probes.takeFeedback(),
    };
  }

  #describeFailure(failure: Failure): TaskFailure {
    const { message, stack: stackTrace } = getFailureText(failure);
    const type = failure.applicationFailureInfo?.type || (/^(\w*Error):/m.exec(stackTrace)?.[1] ?? '');
    const { source, package: inPackage } = this.#worker.sandbox.sourceMap.locateStackTrace(stackTrace);
    // Probes shift the columns of the bundle, but not its lines.
    return {
      message: message.replaceAll(`${LEFT_OPERAND_FUNCTION_NAME}(...)`, '(value)'),
      type,
      source: source && { ...source, column: undefined },
      package: inPackage,
    };
  }
}

function getChoiceRecord({ driver, environment: { choices } }: Session, eventLimit: number): ChoiceRecord {
  return {
    draws: choices.draws,
    choices: choices.resolved,
    eventKeys: driver.events.map(({ key, outcome }) => `${generalizeKey(key)} ${outcome ?? ''}`),
    isAtEventLimit: driver.run.isRunning && driver.events.length >= eventLimit,
  };
}
