import type { Payload } from '../history/history.js';

/** The workflow that a Schedule starts. */
export interface ScheduledWorkflow {
  readonly scheduleId: string;
  readonly workflowType: string;
  readonly workflowId: string;
  readonly taskQueue: string;
  /** As the server stores them, before any codec is undone. */
  readonly args: readonly Payload[];
  /** The Schedule is not paused, and has a future action. */
  readonly isActive: boolean;
  /** A versioning override pins its runs to one deployment version. */
  readonly isPinned: boolean;
}

/** The name of a Schedule in reports. */
export function formatScheduleName(namespace: string, { scheduleId }: ScheduledWorkflow): string {
  return `${namespace}/schedules/${scheduleId}`;
}
