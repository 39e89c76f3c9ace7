import type { Finding } from '../finding.js';
import type { BuildInterface } from '../interface/build-interface.js';
import type { ArgumentMismatch } from '../interface/schema-mismatch.js';
import { findMismatchInAll } from './observe-run.js';
import type { PendingActivity, RunSummary } from './open-run.js';

/** What a build offers to a pending activity. */
export interface ActivityHost {
  readonly buildInterface: BuildInterface;
  /** The activities that its worker options register. Undefined if they name none. */
  readonly activityNames: readonly string[] | undefined;
  readonly taskQueue: string | undefined;
}

/** Findings for the scheduled activities of an open run that `build` can't execute. The baseline must be able to. */
export function findPendingActivityProblems(
  { pendingActivities, taskQueue }: Omit<RunSummary, 'groupKey'>,
  build: ActivityHost,
  baseline: ActivityHost | undefined,
): Finding[] {
  const findings = new Map<string, Finding>();
  for (const activity of pendingActivities) {
    const { name, eventId } = activity;
    if (findings.has(name)) continue;
    // Another worker polls any other task queue.
    const isServed = activity.taskQueue === undefined || activity.taskQueue === (build.taskQueue ?? taskQueue);
    const wasKnown = baseline && (baseline.activityNames?.includes(name) ?? isDeclared(name, baseline));
    const isMissing = build.activityNames
      ? isServed && !build.activityNames.includes(name) && (!baseline || wasKnown)
      : wasKnown && !baseline?.activityNames && !isDeclared(name, build) && build.buildInterface.activities.length > 0;
    const mismatch = findInputMismatch(activity, build);
    if (isMissing) {
      // A name that neither build declares may have been made from a payload that is hidden.
      findings.set(name, {
        kind: 'activity-missing',
        message: `Activity ${wasKnown || isDeclared(name, build) ? name : `of event ${eventId}`} is scheduled and has not ended, and this build's worker does not have it. Each attempt would fail.`,
        eventId,
        fix: 'Keep the activity registered under its old name until no open run has it scheduled.',
      });
    } else if (mismatch && !(baseline && findInputMismatch(activity, baseline))) {
      const { path, expected, actual } = mismatch;
      findings.set(name, {
        kind: 'activity-input-outdated',
        message: `Activity ${name} is scheduled and has not ended. Its recorded input has ${actual} for ${path}, which this build declares as ${expected}.`,
        eventId,
        source: listDeclarations(name, build)[0]?.source,
        fix: 'Let the activity accept its old input too, or give the new signature a new activity name.',
      });
    }
  }
  return [...findings.values()];
}

/** The implementation's own signature counts, where the worker options show it. */
function listDeclarations(name: string, { buildInterface }: ActivityHost): BuildInterface['activities'] {
  const [implementations, proxies] = [buildInterface.activityImplementations, buildInterface.activities].map((list) =>
    list.filter((declaration) => declaration.name === name),
  );
  return (implementations?.length ? implementations : proxies) ?? [];
}

function isDeclared(name: string, host: ActivityHost): boolean {
  return listDeclarations(name, host).length > 0;
}

function findInputMismatch({ name, input }: PendingActivity, host: ActivityHost): ArgumentMismatch | undefined {
  return input && findMismatchInAll(input, listDeclarations(name, host), host.buildInterface);
}
