import { type Problem, toProblem } from '../../core/error.js';
import type { ScheduledWorkflow } from '../../core/selection/schedule.js';
import type { ServerConnection } from './server-connection.js';
import { getGrpcStatus, isRunNotFoundError } from './server-errors.js';

/** The server answers each DescribeSchedule with a workflow query, which costs more than a history request. */
const MAX_CONCURRENT_DESCRIBES = 8;

export interface ScheduleListing {
  /** Sorted by id. */
  readonly schedules: readonly ScheduledWorkflow[];
  /** The credentials may not read Schedules. */
  readonly problem?: Problem;
}

/** Every Schedule of `namespace` that starts a workflow. Rejects if the server fails for another reason than access. */
export async function listSchedules(server: ServerConnection, namespace: string): Promise<ScheduleListing> {
  try {
    const scheduleIds = await listScheduleIds(server, namespace);
    const schedules: (ScheduledWorkflow | undefined)[] = [];
    const pendingIds = scheduleIds.entries();
    const describePending = async (): Promise<void> => {
      for (const [index, scheduleId] of pendingIds)
        schedules[index] = await describeSchedule(server, namespace, scheduleId);
    };
    await Promise.all(Array.from({ length: MAX_CONCURRENT_DESCRIBES }, describePending));
    return { schedules: schedules.filter((schedule) => schedule !== undefined) };
  } catch (error) {
    const { code, message } = toProblem(error);
    if (code !== 'server-denied') throw error;
    const next = 'Allow these credentials to call ListSchedules and DescribeSchedule.';
    return { schedules: [], problem: { code, message: `Schedules were not checked. ${message}`, next } };
  }
}

async function listScheduleIds(server: ServerConnection, namespace: string): Promise<string[]> {
  const scheduleIds = new Set<string>();
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await server.call(namespace, 'listing', (service) =>
      service.listSchedules({ namespace, maximumPageSize: 1000, nextPageToken }).catch((error) => {
        // The server has Schedules disabled, or predates them.
        const isDisabled = /schedules are not allowed/i.test(error.details) || getGrpcStatus(error) === 'UNIMPLEMENTED';
        if (!isDisabled) throw error;
      }),
    );
    for (const { scheduleId } of page?.schedules ?? []) scheduleIds.add(scheduleId ?? '');
    nextPageToken = page?.nextPageToken;
  } while (nextPageToken?.length);
  return [...scheduleIds].sort();
}

/** Undefined for a Schedule that was deleted after the listing. */
async function describeSchedule(
  server: ServerConnection,
  namespace: string,
  scheduleId: string,
): Promise<ScheduledWorkflow | undefined> {
  const description = await server.call(namespace, 'other', (service) =>
    service.describeSchedule({ namespace, scheduleId }).catch((error) => {
      if (!isRunNotFoundError(error)) throw error;
    }),
  );
  const { action, state } = description?.schedule ?? {};
  if (!action?.startWorkflow) return undefined;
  const { workflowType, workflowId, taskQueue, input, versioningOverride } = action.startWorkflow;
  return {
    scheduleId,
    workflowType: workflowType?.name ?? '',
    workflowId: workflowId ?? '',
    taskQueue: taskQueue?.name ?? '',
    args: (input?.payloads ?? []).map(({ metadata, data }) => ({ metadata, data })),
    isActive: !state?.paused && Boolean(description?.info?.futureActionTimes?.length),
    isPinned: Boolean(versioningOverride?.pinned),
  };
}
