// The calls that create a worker: the SDK's own, and those of the NestJS modules that wrap it.
import { listNodes, type Node } from '../static-analysis/nodes.js';
import { listContexts, listElements } from './call-contexts.js';
import {
  listMembers,
  listPossibleValues,
  listReturnValues,
  type ObjectMember,
  resolveCalleeName,
  resolveDefinition,
} from './expression-resolution.js';
import type { ProjectSources, UntypedNode } from './source-files.js';

const PACKAGE_NAMES = ['@temporalio/worker', 'nestjs-temporal'];
const WORKER_CALL = '@temporalio/worker.Worker.create';
const BUNDLER_CALL = '@temporalio/worker.bundleWorkflowCode';
const CONNECT_CALL = '@temporalio/worker.NativeConnection.connect';
const NEST_CALL_PATTERN = /^nestjs-temporal(-core)?\.TemporalModule\.(register|registerWorker|forRoot)(Async)?$/;
/** The keys of a worker definition in nestjs-temporal-core that it passes to the SDK. */
const NEST_DEFINITION_KEY_PATTERN = /^(taskQueue|workflowsPath|workflowBundle)$/;

export interface WorkerCall {
  readonly call: Node;
  /** The options that reach `Worker.create`. */
  readonly options: readonly ObjectMember[];
}

export interface WorkerCalls {
  /** The files that may create a worker. */
  readonly files: readonly string[];
  readonly workers: readonly WorkerCall[];
  /** The calls of `bundleWorkflowCode`. */
  readonly bundlers: readonly Node[];
}

export function findWorkerCalls(sources: ProjectSources): WorkerCalls {
  const files = [...new Set(PACKAGE_NAMES.flatMap((name) => sources.search(name)))].sort();
  const calls = files
    .flatMap((file) => sources.read(file) ?? [])
    .flatMap(({ program }) => listNodes(program).filter(({ type }) => type === 'CallExpression'));
  const workers = calls.flatMap((template): WorkerCall[] => {
    const name = resolveCalleeName(template);
    if (name !== WORKER_CALL && !NEST_CALL_PATTERN.test(name)) return [];
    return listContexts(template).flatMap((call) =>
      (name === WORKER_CALL ? [listCallOptions(call)] : listNestWorkers(call, name)).map((options) => ({
        call,
        options,
      })),
    );
  });
  return { files, workers, bundlers: calls.filter(isBundlerCall) };
}

export function isBundlerCall(node: Node): boolean {
  return resolveCalleeName(node) === BUNDLER_CALL;
}

/** The members of a call's first argument. */
export function listCallOptions(call: Node): ObjectMember[] {
  return 'arguments' in call && call.arguments[0] ? listMembers(call.arguments[0]) : [];
}

export function selectMembers(members: readonly ObjectMember[], key: string): ObjectMember[] {
  return members.filter((member) => member.key === key);
}

/** The `plugins` option of the worker's connection. `Worker.create` appends them to its own. */
export function listConnectionPlugins(options: readonly ObjectMember[]): ObjectMember[] {
  return selectMembers(options, 'connection')
    .flatMap(({ value }) => listPossibleValues(value))
    .filter((node) => resolveCalleeName(node) === CONNECT_CALL)
    .flatMap((call) => selectMembers(listCallOptions(call), 'plugins'));
}

/** The options of each worker that a `TemporalModule` registration creates. */
function listNestWorkers(call: Node, calleeName: string): ObjectMember[][] {
  const settings = calleeName.endsWith('Async')
    ? listFactoryResults(call).flatMap((result) => listMembers(result))
    : listCallOptions(call);
  if (!calleeName.startsWith('nestjs-temporal-core.')) {
    const options = expandMember(settings, 'workerOptions');
    return options.length > 0 ? [options] : [];
  }
  const single = selectMembers(settings, 'worker').map(({ value }) => [
    ...selectMembers(settings, 'taskQueue'),
    ...toSdkOptions(listMembers(value)),
  ]);
  const several = selectMembers(settings, 'workers').flatMap(({ value }) =>
    listElements(value).map((element) =>
      element ? toSdkOptions(listMembers(element)) : [{ key: undefined, value, when: [] }],
    ),
  );
  return [...single, ...several];
}

function toSdkOptions(definition: readonly ObjectMember[]): ObjectMember[] {
  const passed = definition.filter(({ key }) => key === undefined || NEST_DEFINITION_KEY_PATTERN.test(key));
  return [...expandMember(definition, 'workerOptions'), ...passed];
}

/** The members of the object under `key`, each with the conditions of that object too. */
export function expandMember(members: readonly ObjectMember[], key: string): ObjectMember[] {
  return selectMembers(members, key).flatMap(({ value, when }) =>
    listMembers(value).map((member) => ({ ...member, when: [...when, ...member.when] })),
  );
}

/** What the `useFactory`, or the `createTemporalOptions` of the `useClass`, of an asynchronous registration returns. */
function listFactoryResults(call: Node): Node[] {
  return listCallOptions(call).flatMap(({ key, value }) => {
    if (key === 'useFactory') return listReturnValues(resolveDefinition(value));
    if (key !== 'useClass' && key !== 'useExisting') return [];
    const methods: UntypedNode[] = (resolveDefinition(value) as UntypedNode).body?.body ?? [];
    return methods.flatMap((method) =>
      method.key?.name === 'createTemporalOptions' ? listReturnValues(method.value) : [],
    );
  });
}
