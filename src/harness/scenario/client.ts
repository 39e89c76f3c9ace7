import { isDeepStrictEqual } from 'node:util';
import type * as ClientPackage from '@temporalio/client';
import type { ScenarioConfig, ScenarioStep } from '../../core/config/recording-config.js';
import { getErrorMessage } from '../../core/error.js';
import { WORKER_IDENTITY } from '../../core/golden/machine-details.js';
import { replaceNonJsonValue } from '../../core/rehearsal/activity-calls.js';
import type { CallOutcome } from '../../core/rehearsal/report.js';
import type { LoadedBuild } from '../sdk/worker-options.js';

/** A client of the build's own SDK, with its converters, its client interceptors and its plugins. */
export function createClient({ sdk, options }: LoadedBuild, address: string, namespace: string): ClientPackage.Client {
  const { Client, Connection } = sdk.require<typeof ClientPackage>('@temporalio/client');
  const fixedOptions = {
    connection: Connection.lazy({ address }),
    namespace,
    identity: WORKER_IDENTITY,
    // Plugins have added their codecs to the worker's converter already, and must not add them again.
    dataConverter: options.dataConverter,
  };
  let configured: ClientPackage.ClientOptions = { ...fixedOptions, interceptors: options.interceptors?.client };
  for (const plugin of (options.plugins ?? []) as ClientPackage.ClientPlugin[])
    configured = plugin.configureClient?.(configured) ?? configured;
  return new Client({ ...configured, ...fixedOptions, plugins: [] });
}

export async function startWorkflow(
  client: ClientPackage.Client,
  { workflow, args = [], startOptions, signalWithStart }: ScenarioConfig,
  target: Pick<ClientPackage.WorkflowOptions, 'workflowId' | 'taskQueue'>,
): Promise<void> {
  const options = { ...(startOptions as Partial<ClientPackage.WorkflowOptions>), ...target, args };
  if (!signalWithStart) return void (await client.workflow.start(workflow, options));
  const { signal, args: signalArgs = [] } = signalWithStart;
  await client.workflow.signalWithStart(workflow, { ...options, signal, signalArgs });
}

/** Sends a step, and resolves to its response. An update's result may need later steps, so it goes to `onUpdate`. */
export async function sendStep(
  client: ClientPackage.Client,
  workflowId: string,
  { signal, update, query, cancel, waitFor, run, to, args = [] }: ScenarioStep,
  onUpdate: (result: Promise<unknown>) => void,
): Promise<unknown> {
  const handle = client.workflow.getHandle(to ?? workflowId);
  if (signal) return handle.signal(signal, ...args);
  if (query) return handle.query(query, ...args);
  if (cancel) return void (await handle.cancel());
  if (update) {
    const started = await handle.startUpdate(update, { args: args as [unknown], waitForStage: 'ACCEPTED' });
    return void onUpdate(started.result());
  }
  if (typeof waitFor === 'object' && 'query' in waitFor)
    return isDeepStrictEqual(await handle.query(waitFor.query, ...(waitFor.args ?? [])), waitFor.equals);
  return run?.({ client, handle });
}

const OUTCOME_BY_FAILURE_NAME: Readonly<Record<string, CallOutcome['type']>> = {
  CancelledFailure: 'cancelled',
  TerminatedFailure: 'terminated',
  TimeoutFailure: 'timed-out',
};

/** Converts the result or the error of a client call to report data. */
export async function awaitOutcome(promise: Promise<unknown>): Promise<CallOutcome> {
  try {
    const json = JSON.stringify(await promise, replaceNonJsonValue);
    return { type: 'completed', ...(json !== undefined && { value: JSON.parse(json) }) };
  } catch (error) {
    let rootCause = error as Error;
    const type = OUTCOME_BY_FAILURE_NAME[(rootCause?.cause as Error | undefined)?.name ?? ''] ?? 'failed';
    while (rootCause?.cause) rootCause = rootCause.cause as Error;
    return { type, message: getErrorMessage(rootCause) };
  }
}
