// Makes a real server produce the external events of a generated history, in the same workflow tasks.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { decodePayloadValue } from '../../../dist/core/history/payload.js';
import { toTimestamp } from '../../../dist/core/simulation/events/event-log.js';
import { NAMESPACE } from './live-server.js';
import {
  getAttributes,
  getCommandEventId,
  getType,
  isChildCancelAcknowledgement,
  isTimed,
} from './normalize-history.js';

/** The server adds these by itself, directly after the command. */
const AUTOMATIC_TYPES =
  /^(ChildWorkflowExecutionStarted|ExternalWorkflow\w+|(StartChild|\w+External)WorkflowExecutionFailed)$/;
const CommandType = { CompleteWorkflow: 4, FailWorkflow: 5, CancelWorkflow: 7 };
const TimeoutType = { StartToClose: 1, ScheduleToStart: 2, ScheduleToClose: 3 };
const TIMEOUT_OPTIONS = { 1: 'startToCloseTimeout', 2: 'scheduleToStartTimeout', 3: 'scheduleToCloseTimeout' };
const UPDATE_STAGE_ACCEPTED = 2;
/** The server times out a Nexus operation at once if it has less than 1.5 s left when its request is sent. */
const MIN_NEXUS_TIMEOUT_MS = 2000;

/** Splits a history into workflow tasks, each with the external events before it and the events of its commands. */
function splitIntoTasks(events) {
  const tasks = [{ external: [], commands: [] }];
  for (const event of events.slice(1)) {
    const type = getType(event);
    if (type === 'WorkflowTaskCompleted') tasks.push({ external: [], commands: [] });
    else if (/^WorkflowTask|^ActivityTaskStarted$/.test(type) || isChildCancelAcknowledgement(event, events)) continue;
    else if (getAttributes(event).workflowTaskCompletedEventId > 0 || type.includes('Update'))
      tasks.at(-2).commands.push(event);
    else tasks.at(-1).external.push(event);
  }
  return tasks.slice(0, -1);
}

/** A test can't delay the events that the server adds by itself, nor close a child before the server says so. */
export function isReproducible(events) {
  const tasks = splitIntoTasks(events);
  const isSent = (event) => /^(StartChild|SignalExternal|RequestCancelExternal)\w+Initiated$/.test(getType(event));
  return tasks.every(({ commands }, index) =>
    commands.filter(isSent).every((command) => {
      const { childWorkflowOnly } = getAttributes(command);
      if (childWorkflowOnly && getType(command).startsWith('RequestCancel')) return true;
      const [answer] = tasks[index + 1]?.external ?? [];
      if (!answer) return false;
      const isAnswer = AUTOMATIC_TYPES.test(getType(answer)) && getCommandEventId(answer) === Number(command.eventId);
      return isAnswer && !(childWorkflowOnly && getType(answer).endsWith('Failed'));
    }),
  );
}

export class LiveRun {
  /** `eventTimeMs` is the time that the test gets for each event that precedes a timer or a timeout. */
  constructor(server, generatedEvents, eventTimeMs) {
    Object.assign(this, { server, generatedEvents, eventTimeMs });
    this.workflowId = randomUUID();
    this.activityTokens = new Map();
    this.deadline = performance.now() + 10_000 + 20 * eventTimeMs;
    server.runsByWorkflowId.set(this.workflowId, this);
  }

  /** Resolves to the live history, as far as it could follow the generated one. */
  async execute() {
    const { server, workflowId } = this;
    const { workflowType, input } = getAttributes(this.generatedEvents[0]);
    const { runId } = await this.startWorkflow(workflowId, {
      workflowType,
      input,
      workflowTaskTimeout: toTimestamp(10_000),
    });
    this.execution = { workflowId, runId };
    try {
      for (const { external, commands } of splitIntoTasks(this.generatedEvents)) {
        for (const event of external) await this.causeEvent(event);
        for (const event of commands.filter((command) => getType(command).endsWith('UpdateAccepted')))
          await this.admitUpdate(event);
        await this.waitUntil('a workflow task', () => this.hasWorkflowTask(commands));
        await server.runWorkflowTask(workflowId, (liveCommands) => this.prepareCommands(liveCommands, commands));
        for (const command of commands) await this.startActivity(command);
      }
      return { events: await this.fetchEvents() };
    } catch (error) {
      return { events: await this.fetchEvents(), error: error.message };
    }
  }

  fetchEvents() {
    return this.server.api.fetchEvents(NAMESPACE, this.execution);
  }

  /** The task of an update alone is not in the history. */
  async hasWorkflowTask(commands) {
    if (commands.some((command) => getType(command).endsWith('UpdateAccepted'))) return true;
    const types = (await this.fetchEvents()).map(getType);
    return types.lastIndexOf('WorkflowTaskScheduled') > types.lastIndexOf('WorkflowTaskStarted');
  }

  async waitUntil(description, getValue) {
    for (let delayMs = 5; performance.now() < this.deadline; delayMs = Math.min(2 * delayMs, 200)) {
      const value = await getValue();
      if (value) return value;
      await sleep(delayMs);
    }
    throw new Error(`Timed out waiting for ${description}.`);
  }

  /** Each workflow and activity has a task queue of its own, which only this object polls. */
  startWorkflow(workflowId, options = {}) {
    const request = {
      workflowId,
      workflowType: { name: 'other' },
      taskQueue: { name: workflowId },
      requestId: randomUUID(),
    };
    return this.server.call('StartWorkflowExecution', { ...request, ...options });
  }

  getTaskQueue(commandEvent) {
    return { name: `${getAttributes(commandEvent).taskQueue.name}|${this.workflowId}|${commandEvent.eventId}` };
  }

  listAnswers(commandEvent) {
    return this.generatedEvents.filter((event) => getCommandEventId(event) === Number(commandEvent.eventId));
  }

  findLocalActivityMarker(activityId) {
    return this.generatedEvents
      .map((event) => event.markerRecordedEventAttributes)
      .find((marker) => decodePayloadValue(marker?.details.data?.payloads[0])?.activity_id === activityId);
  }

  /** Shortens what has to fire or time out, and starts the workflows that have to exist. */
  async prepareCommands(liveCommands, commandEvents) {
    for (const [index, liveCommand] of liveCommands.entries()) {
      const commandEvent = commandEvents[index];
      const attributes = liveCommand[liveCommand.attributes];
      if (!commandEvent || !attributes) continue;
      const answers = this.listAnswers(commandEvent);
      const answerTypes = answers.map(getType).join();
      if (attributes.taskQueue && getAttributes(commandEvent).taskQueue)
        attributes.taskQueue = this.getTaskQueue(commandEvent);
      Object.assign(attributes, { requestEagerExecution: false, useWorkflowBuildId: false, inheritBuildId: false });
      if (/StartChildWorkflowExecutionFailed|^ExternalWorkflow/.test(answerTypes) && !attributes.childWorkflowOnly)
        await this.startWorkflow(attributes.workflowId || attributes.execution.workflowId);

      const timedEvent = answers.find(isTimed);
      if (!timedEvent) continue;
      const minimumMs = getType(timedEvent).startsWith('Nexus') ? MIN_NEXUS_TIMEOUT_MS : 0;
      const duration = toTimestamp(minimumMs + (timedEvent.eventId - commandEvent.eventId) * this.eventTimeMs);
      const timeoutType = getAttributes(timedEvent).failure?.timeoutFailureInfo?.timeoutType;
      const option = { TimerFired: 'startToFireTimeout', ChildWorkflowExecutionTimedOut: 'workflowExecutionTimeout' }[
        getType(timedEvent)
      ];
      attributes[option ?? TIMEOUT_OPTIONS[timeoutType ?? TimeoutType.ScheduleToClose]] = duration;
    }
  }

  /** Polls an activity's task, as a worker would at once. */
  async startActivity(commandEvent) {
    if (getType(commandEvent) !== 'ActivityTaskScheduled') return;
    const timeout = this.listAnswers(commandEvent).find(isTimed);
    if (timeout && getAttributes(timeout).failure.timeoutFailureInfo.timeoutType === TimeoutType.ScheduleToStart)
      return;
    const { taskToken } = await this.server.call('PollActivityTaskQueue', {
      taskQueue: this.getTaskQueue(commandEvent),
    });
    this.activityTokens.set(Number(commandEvent.eventId), taskToken);
  }

  async admitUpdate(event) {
    const { api } = this.server;
    const request = getAttributes(event).acceptedRequest;
    const [namespace, workflowExecution] = [NAMESPACE, this.execution];
    void api.tryCall('UpdateWorkflowExecution', {
      namespace,
      workflowExecution,
      request,
      waitPolicy: { lifecycleStage: UPDATE_STAGE_ACCEPTED },
    });
    const updateRef = { workflowExecution, updateId: request.meta.updateId };
    await this.waitUntil(
      'an update',
      async () => (await api.tryCall('PollWorkflowExecutionUpdate', { namespace, updateRef })).status === 0,
    );
  }

  /** Closes a child, or the workflow behind a Nexus operation, as its worker would. */
  async closeWorkflow(taskQueue, type, { result, failure }) {
    const payloads = result?.payloads ? result : { payloads: [result] };
    const command = type.endsWith('Completed')
      ? { commandType: CommandType.CompleteWorkflow, completeWorkflowExecutionCommandAttributes: { result: payloads } }
      : type.endsWith('Failed')
        ? { commandType: CommandType.FailWorkflow, failWorkflowExecutionCommandAttributes: { failure } }
        : { commandType: CommandType.CancelWorkflow, cancelWorkflowExecutionCommandAttributes: {} };
    // The server rejects the command if a signal or a cancellation arrives during the task.
    await this.waitUntil('a workflow to close', async () => {
      const { taskToken } = await this.server.call('PollWorkflowTaskQueue', { taskQueue });
      const request = { namespace: NAMESPACE, taskToken, commands: [command] };
      return (await this.server.api.tryCall('RespondWorkflowTaskCompleted', request)).status === 0;
    });
  }

  async respondToNexusTask(kind, response) {
    const task = await this.waitUntil(`a Nexus ${kind} task`, () =>
      this.server.nexusTasks.get(`${kind} ${this.workflowId}`),
    );
    await this.server.call('RespondNexusTaskCompleted', {
      taskToken: task.taskToken,
      response: { [`${kind}Operation`]: response },
    });
    return task.request;
  }

  async causeEvent(event) {
    const type = getType(event);
    const commandEvent = this.generatedEvents[getCommandEventId(event) - 1];
    if (type.startsWith('Activity')) await this.causeActivityEvent(event, commandEvent);
    else if (type.startsWith('Nexus')) await this.causeNexusEvent(event, commandEvent);
    else await this.causeWorkflowEvent(event, commandEvent);
    const countEvents = (events) => events.filter((candidate) => getType(candidate) === type).length;
    const expectedCount = countEvents(this.generatedEvents.slice(0, Number(event.eventId)));
    await this.waitUntil(type, async () => countEvents(await this.fetchEvents()) >= expectedCount);
  }

  async causeActivityEvent(event, commandEvent) {
    const { result, failure, startedEventId } = getAttributes(event);
    const attemptCount = startedEventId > 0 ? getAttributes(this.generatedEvents[startedEventId - 1]).attempt : 1;
    for (let attempt = 1; attempt <= attemptCount; attempt++) {
      if (attempt > 1) await this.startActivity(commandEvent);
      const taskToken = this.activityTokens.get(Number(commandEvent.eventId));
      if (!isTimed(event)) await this.server.call(`Respond${getType(event)}`, { taskToken, result, failure });
    }
  }

  async causeNexusEvent(event, commandEvent) {
    const [type, { result, failure }] = [getType(event), getAttributes(event)];
    const handlerId = `${this.workflowId}/handler`;
    const isAsync = this.listAnswers(commandEvent).some((answer) => getType(answer) === 'NexusOperationStarted');
    if (isTimed(event)) return;
    if (type === 'NexusOperationStarted') {
      const { startOperation } = await this.respondToNexusTask('start', {
        asyncSuccess: { operationToken: this.workflowId },
      });
      const nexus = { url: startOperation.callback, header: startOperation.callbackHeader };
      await this.startWorkflow(handlerId, { completionCallbacks: [{ nexus }] });
    } else if (type === 'NexusOperationCancelRequestCompleted') await this.respondToNexusTask('cancel', {});
    else if (isAsync) await this.closeWorkflow({ name: handlerId }, type, { result, failure: failure?.cause });
    else if (result) await this.respondToNexusTask('start', { syncSuccess: { payload: result } });
    else await this.respondToNexusTask('start', { failure: failure.cause });
  }

  async causeWorkflowEvent(event, commandEvent) {
    const [type, attributes, workflowExecution] = [getType(event), getAttributes(event), this.execution];
    const { call } = this.server;
    if (type === 'WorkflowExecutionSignaled')
      await call('SignalWorkflowExecution', {
        workflowExecution,
        signalName: attributes.signalName,
        input: attributes.input,
      });
    else if (type === 'WorkflowExecutionCancelRequested')
      await call('RequestCancelWorkflowExecution', { workflowExecution });
    else if (type === 'ChildWorkflowExecutionTerminated')
      await call('TerminateWorkflowExecution', { workflowExecution: { workflowId: `${this.workflowId}/child` } });
    else if (/^ChildWorkflowExecution(Completed|Failed|Canceled)$/.test(type))
      await this.closeWorkflow(this.getTaskQueue(commandEvent), type, attributes);
  }
}
