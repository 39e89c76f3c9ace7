import type { Finding } from '../finding.js';
import type { ReplayPlan } from '../history/replay-plan.js';

/** Returns what an accepted replay means for a run that is stuck, or that has no completed workflow task. */
export function createRunStateFindings({ plan }: { readonly plan: ReplayPlan }): Finding[] {
  if (plan.untouched) {
    const detail = plan.open ? 'The build can start it.' : 'It closed before a worker started it.';
    return [{ kind: 'not-started', message: `The run has no completed workflow task to compare with. ${detail}` }];
  }
  if (!plan.stuck) return [];
  const { eventId, refused } = plan.stuck;
  return [
    refused
      ? {
          kind: 'task-refused',
          eventId,
          message:
            'The run is stuck because the server rejects the commands of its workflow task. The build runs the task, but only a server can tell whether it would accept them.',
        }
      : {
          kind: 'run-freed',
          eventId,
          message: 'The run is stuck on a failing workflow task, and this build completes that task.',
        },
  ];
}
