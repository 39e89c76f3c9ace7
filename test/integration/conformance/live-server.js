// A real dev server and a worker with default options. A proxy between them lets a test decide when each workflow task
// starts, and so which events it has.
import { activityInfo, cancelled } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { NativeConnection, Worker } from '@temporalio/worker';
import { decodePayloadValue } from '../../../dist/core/history/payload.js';
import { startDevServer } from '../../../dist/harness/dev-server/dev-server.js';
import { GrpcStatus, getReplyMessage, startGrpcServer } from '../../../dist/harness/proxy/grpc.js';
import { prepareNamespace } from '../../../dist/harness/proxy/namespace.js';
import { ServerApi } from '../../../dist/harness/proxy/server-api.js';
import { TaskPollQueue } from '../../../dist/harness/proxy/task-poll-queue.js';
import '../../recorder.js';

export const NAMESPACE = 'default';
/** The task queue of generated runs, where the worker options name none. */
const TASK_QUEUE = 'replay-check';
const NEXUS_TASK_QUEUE = 'nexus';

export async function startLiveServer(workflowsPath) {
  const devServer = startDevServer();
  const api = new ServerApi(await devServer.address);
  const [workflowTasks, emptyQueue] = [new TaskPollQueue(), new TaskPollQueue()];
  const handlersByToken = new Map();
  /** By workflow id, its `LiveRun`. */
  const runsByWorkflowId = new Map();
  /** The latest Nexus start task and cancel task of each workflow, by `start ID` and `cancel ID`. */
  const nexusTasks = new Map();

  const proxy = await startGrpcServer(async (call) => {
    if (/^Poll\w+TaskQueue$/.test(call.method)) {
      const { taskQueue } = api.decode(`${call.method}Request`, call.body);
      const isWorkflowPoll = call.method === 'PollWorkflowTaskQueue' && taskQueue.name === TASK_QUEUE;
      return (isWorkflowPoll ? workflowTasks : emptyQueue).poll(call.signal);
    }
    if (!/^RespondWorkflowTask/.test(call.method)) return api.forward(call);
    const request = api.decode(`${call.method}Request`, call.body);
    const { onCommands, resolve } = handlersByToken.get(request.taskToken.toString('hex'));
    await onCommands(request.commands ?? []);
    Object.assign(request, { stickyAttributes: null, returnNewWorkflowTask: false });
    const reply = await api.forward({ ...call, body: api.encode(`${call.method}Request`, request) });
    resolve(request.failure?.message ?? getReplyMessage(reply));
    return reply;
  });

  async function call(method, request) {
    return api.decode(
      `${method}Response`,
      await api.call(method, { namespace: NAMESPACE, identity: 'test', ...request }),
    );
  }

  async function pollNexusTasks() {
    for (;;) {
      const reply = await api.tryCall('PollNexusTaskQueue', {
        namespace: NAMESPACE,
        taskQueue: { name: NEXUS_TASK_QUEUE },
      });
      if (reply.status === GrpcStatus.Unavailable) return;
      const task = api.decode('PollNexusTaskQueueResponse', reply.body);
      const { startOperation, cancelOperation } = task.request ?? {};
      if (startOperation) nexusTasks.set(`start ${decodePayloadValue(startOperation.payload)}`, task);
      if (cancelOperation) nexusTasks.set(`cancel ${cancelOperation.operationToken}`, task);
    }
  }

  /** Only local activities reach the worker. */
  async function work() {
    const { workflowExecution, activityId } = activityInfo();
    const { details, failure } = runsByWorkflowId.get(workflowExecution.workflowId).findLocalActivityMarker(activityId);
    if (!failure) return decodePayloadValue(details.result.payloads[0]);
    if (failure.canceledFailureInfo) await cancelled();
    const { type, nonRetryable, details: failureDetails } = failure.applicationFailureInfo ?? {};
    const decodedDetails = failureDetails?.payloads.map(decodePayloadValue);
    throw ApplicationFailure.create({ message: failure.message, type, nonRetryable, details: decodedDetails });
  }

  const devServerConfig = { searchAttributes: { Customer: 'Keyword' }, nexusEndpoints: { endpoint: NEXUS_TASK_QUEUE } };
  await prepareNamespace(api, NAMESPACE, devServerConfig);
  const nexusPolling = pollNexusTasks();
  const connection = await NativeConnection.connect({ address: proxy.address });
  const worker = await Worker.create({ connection, taskQueue: TASK_QUEUE, workflowsPath, activities: { work } });
  const workerRun = worker.run();

  return {
    api,
    call,
    runsByWorkflowId,
    nexusTasks,
    /** Starts the next workflow task of `taskQueue` on the worker. `onCommands` may mutate its commands. */
    async runWorkflowTask(taskQueue, onCommands) {
      const task = await call('PollWorkflowTaskQueue', { taskQueue: { name: taskQueue } });
      const { promise, resolve } = Promise.withResolvers();
      handlersByToken.set(task.taskToken.toString('hex'), { onCommands, resolve });
      workflowTasks.enqueue(api.encode('PollWorkflowTaskQueueResponse', task));
      const failure = await promise;
      if (failure) throw new Error(`The workflow task failed: ${failure}`);
    },
    async close() {
      worker.shutdown();
      await workerRun;
      await connection.close();
      proxy.close();
      api.close();
      await Promise.all([devServer.close(), nexusPolling]);
    },
  };
}
