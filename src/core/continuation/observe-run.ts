import type { TaskFailure } from '../exploration/generated-run.js';
import type { CodeLocation } from '../findings/diagnosis-context.js';
import type { Failure, Payload } from '../history/history.js';
import type { Declaration } from '../interface/build-interface.js';
import { type ArgumentMismatch, findArgumentMismatch, findSchemaMismatch } from '../interface/schema-mismatch.js';
import type { DeclarationIndex, DeclarationKind } from '../simulation/declarations.js';
import type { DriverEnvironment, RunDriver } from '../simulation/run-driver.js';
import { type ActivationInput, DEFAULT_HANDLER, type Handlers } from '../simulation/workflow-instance.js';
import type { Command } from '../steps/replay-trace.js';
import { compareText } from '../text.js';
import type {
  HandlerFailure,
  ObservationRequest,
  ObservedCall,
  OutdatedValue,
  RunObservation,
} from './run-observation.js';

export interface ObserverEnvironment extends DriverEnvironment {
  readonly declarations: DeclarationIndex;
  describeFailure(failure: Failure): TaskFailure;
  locateCommand(command: Command): CodeLocation;
}

/** The part of an observation that the simulator knows. The probes know the rest. */
export type SimulatorObservation = Omit<
  RunObservation,
  'feedback' | 'skippedPatchIds' | 'lastProbe' | 'draws' | 'choices' | 'eventKeys' | 'isAtEventLimit'
> & { readonly eventLimit: number };

/** Replays `prefix` or starts a run, continues it by its choices, and asks every query at each waiting point. */
export async function observeRun(
  driver: RunDriver,
  environment: ObserverEnvironment,
  prefix: readonly ActivationInput[] | undefined,
  { minEventLimit = 0, withDetail }: ObservationRequest,
): Promise<SimulatorObservation> {
  const { run, events } = driver;
  const { instance, declarations } = environment;
  if (prefix) await driver.replayActivations(prefix);
  else await driver.startRun();
  const prefixEventCount = prefix ? events.length : 0;
  const hasPrefixFailed = Boolean(prefix && run.failure);
  const handlers: Handlers = instance.getHandlers();
  const calls: ObservedCall[] = [];
  const handlerFailures = new Map<string, HandlerFailure>();
  const laterSignals = new Set<string>();
  let recordCount = 0;

  const addFailure = (kind: HandlerFailure['kind'], name: string, failure: Failure): void => {
    handlerFailures.getOrInsertComputed(`${kind} ${name} ${failure.message}`, () => ({
      ...environment.describeFailure(failure),
      kind,
      name,
      eventCount: events.length,
    }));
  };
  const observeWaitingPoint = async (): Promise<Map<string, string>> => {
    for (const { commands, live } of run.records.slice(recordCount))
      calls.push(
        ...commands.flatMap((command) => observeCall(command, live ? events.length : undefined, environment) ?? []),
      );
    recordCount = run.records.length;
    for (const name of instance.getHandlers().signal.keys()) laterSignals.add(name);
    const answers = new Map<string, string>();
    for (const [name, { answer, failure }] of run.failure ? [] : await askQueries(driver, environment)) {
      if (failure) addFailure('query', name, failure);
      else answers.set(name, formatPayloads(answer ? [answer] : [], environment));
    }
    return answers;
  };

  const answers = await observeWaitingPoint();
  const recordedChoices = withDetail ? driver.getRecordedChoices() : undefined;
  const prefixUpdateIds = new Set(prefix ? run.updates.failures.keys() : []);
  const eventLimit = Math.max(prefixEventCount + driver.drawEventLimit(), minEventLimit);
  await driver.advanceRun(eventLimit, async () => {
    await observeWaitingPoint();
    for (const [id, { name, failure }] of run.updates.failures)
      if (!prefixUpdateIds.has(id)) addFailure('update', name, failure);
  });
  return {
    events,
    eventLimit,
    prefixEventCount,
    isInconclusive: hasPrefixFailed || run.isRefused || environment.values.hasUnconvertibleValue,
    closing: run.failure ? undefined : run.closing,
    failure: run.failure && environment.describeFailure(run.failure),
    calls,
    handlerFailures: [...handlerFailures.values()],
    handlers,
    answers,
    laterSignals: [...laterSignals],
    recordedChoices,
    outdatedValues:
      recordedChoices && listOutdatedValues(recordedChoices.seedValues, environment.workflowType, declarations),
  };
}

/** The answer of each query that has a handler, by name. */
export async function askQueries(
  { run }: RunDriver,
  { instance, values }: DriverEnvironment,
): Promise<Map<string, Awaited<ReturnType<typeof run.askQuery>>>> {
  const responses = new Map<string, Awaited<ReturnType<typeof run.askQuery>>>();
  for (const [name, parameterCount] of instance.getHandlers().query) {
    if (name === DEFAULT_HANDLER) continue;
    responses.set(
      name,
      await run.askQuery(name, values.generateArguments(`query:${name}`, 'query', name, parameterCount)),
    );
  }
  return responses;
}

/** JSON text with sorted keys, so that equal values give equal text. */
function formatPayloads(payloads: readonly Payload[], { converter }: DriverEnvironment): string {
  return JSON.stringify(
    payloads.map((payload) => converter.fromPayload(payload)),
    (_, value) => {
      if (typeof value === 'bigint') return String(value);
      if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
      return Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)));
    },
  );
}

function observeCall(
  command: Command,
  eventCount: number | undefined,
  environment: ObserverEnvironment,
): ObservedCall | undefined {
  const activity = command.scheduleActivity ?? command.scheduleLocalActivity;
  const {
    startChildWorkflowExecution: child,
    scheduleNexusOperation: nexus,
    continueAsNewWorkflowExecution: next,
  } = command;
  const kind = activity ? 'activity' : child ? 'child' : nexus ? 'nexus' : next && 'workflow';
  if (!kind) return undefined;
  const name = activity?.activityType ?? (child ?? next)?.workflowType ?? `${nexus?.service}.${nexus?.operation}`;
  const payloads = (activity ?? next)?.arguments ?? child?.input ?? (nexus?.input ? [nexus.input] : []);
  const call: ObservedCall = { kind, name, input: formatPayloads(payloads, environment), eventCount };
  if (eventCount === undefined) return call;
  const { declarations, converter } = environment;
  const values = payloads.map((payload) => converter.fromPayload(payload));
  const mismatch = findMismatchInAll(values, declarations.listDeclarations(kind, name), declarations.buildInterface);
  return { ...call, mismatch, ...environment.locateCommand(command) };
}

/** Overloads and other files can declare one name several times. Arguments that fit any declaration fit. */
export function findMismatchInAll(
  values: readonly unknown[],
  declarations: readonly Declaration[],
  { schemas }: DeclarationIndex['buildInterface'],
): ArgumentMismatch | undefined {
  const mismatches = declarations.map((declaration) => findArgumentMismatch(values, declaration, schemas));
  return mismatches.includes(undefined) ? undefined : mismatches[0];
}

function listOutdatedValues(
  values: ReadonlyMap<string, unknown>,
  workflowType: string,
  declarations: DeclarationIndex,
): OutdatedValue[] {
  const { buildInterface } = declarations;
  return [...values].flatMap(([key, value]): OutdatedValue[] => {
    const [, kind = 'workflow', name = workflowType] =
      /^(activity|child|nexus|signal|update):(.*)#\d+$/s.exec(key) ?? [];
    if (kind === 'workflow' && key !== 'input') return [];
    const candidates = declarations.listDeclarations(kind as DeclarationKind, name);
    const role = kind === 'workflow' ? 'input' : kind === 'signal' || kind === 'update' ? 'argument' : 'result';
    const mismatch =
      role === 'result'
        ? candidates[0] && findSchemaMismatch(value, candidates[0].result, buildInterface.schemas)
        : findMismatchInAll(value as unknown[], candidates, buildInterface);
    return mismatch ? [{ role, name, path: mismatch.path, expected: mismatch.expected, actual: mismatch.actual }] : [];
  });
}
