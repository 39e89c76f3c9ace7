import type { Result } from '../../core/check/report.js';
import { getErrorMessage } from '../../core/error.js';
import type { Finding } from '../../core/finding.js';
import { decodePayloadValue, getPayloadEncoding } from '../../core/history/payload.js';
import type { BuildInterface } from '../../core/interface/build-interface.js';
import { findArgumentMismatch } from '../../core/interface/schema-mismatch.js';
import { formatScheduleName, type ScheduledWorkflow } from '../../core/selection/schedule.js';
import type { Checker } from '../check/checker.js';
import { readBuildInterface } from '../interface/read-build-interface.js';
import { decodePayloads } from '../replay/decode-payloads.js';
import type { Replayer } from '../replay/replayer.js';

/** One result for each Schedule on each build of `checker`, all of which must be usable. */
export async function checkSchedules(
  checker: Checker,
  schedules: readonly ScheduledWorkflow[],
  namespace: string,
  signal: AbortSignal | undefined,
): Promise<Result[]> {
  const findingsByBuild = await Promise.all(
    checker.builds.map(({ replayer }) => diagnoseSchedules(replayer as Replayer, schedules, namespace, signal)),
  );
  const baselineIndex = checker.builds.findIndex(({ role }) => role === 'baseline');
  return schedules.flatMap((schedule, index) => {
    const baselineFinding = findingsByBuild[baselineIndex]?.[index];
    const analyses = findingsByBuild.map((findings) => {
      const finding = findings[index];
      // Types are not enforced at run time, so arguments that the baseline's types reject too may work well.
      const isTolerated =
        finding?.kind === 'schedule-arguments-mismatch' && finding.message === baselineFinding?.message;
      const { workflowId, workflowType } = schedule;
      const metadata = { workflowId, workflowType, runId: '', events: 0, open: false };
      return { ...metadata, findings: finding && !isTolerated ? [applyScheduleState(finding, schedule)] : [] };
    });
    return checker.evaluateAnalyses(
      { history: formatScheduleName(namespace, schedule) },
      analyses,
      () => () => undefined,
    );
  });
}

async function diagnoseSchedules(
  replayer: Replayer,
  schedules: readonly ScheduledWorkflow[],
  namespace: string,
  signal: AbortSignal | undefined,
): Promise<(Finding | undefined)[]> {
  const workflowTypes = await replayer.listWorkflowTypes();
  let buildInterface: Promise<BuildInterface> | undefined;
  const diagnoseSchedule = async (schedule: ScheduledWorkflow): Promise<Finding | undefined> => {
    // The SDK runs the default export for any type that has no export of its own.
    const exportName = [schedule.workflowType, 'default'].find((name) => workflowTypes.includes(name));
    if (!exportName) {
      return {
        kind: 'schedule-workflow-missing',
        message: `The Schedule starts the workflow type ${schedule.workflowType}, which the build does not export.`,
        fix: 'Keep exporting that type, or update or delete the Schedule before the release.',
      };
    }
    try {
      buildInterface ??= readBuildInterface(replayer.build, signal);
      const { workflows, schemas } = await buildInterface;
      const overloads = workflows.filter(({ name }) => name === exportName);
      if (!overloads[0]) return undefined;
      const values = await decodeArguments(replayer, schedule, namespace);
      const mismatches = overloads.map((declaration) => findArgumentMismatch(values, declaration, schemas));
      const [mismatch] = mismatches;
      if (!mismatch || mismatches.includes(undefined)) return undefined;
      return {
        kind: 'schedule-arguments-mismatch',
        message: `The Schedule's arguments do not fit ${schedule.workflowType}: ${mismatch.path} is declared as ${mismatch.expected}, but is ${mismatch.actual}.`,
        source: overloads[0].source,
        fix: "Accept both the old and the new arguments, release that, and then update the Schedule's arguments.",
      };
    } catch (error) {
      signal?.throwIfAborted();
      return {
        kind: 'schedule-unchecked',
        message: `The Schedule's arguments were not checked. ${getErrorMessage(error)}`,
      };
    }
  };
  return Promise.all(schedules.map(diagnoseSchedule));
}

/** The values that the workflow function would receive. Throws if they can't be known. */
async function decodeArguments(
  replayer: Replayer,
  { args, workflowId }: ScheduledWorkflow,
  namespace: string,
): Promise<unknown[]> {
  if (args.length === 0) return [];
  if ((await replayer.pool.bundled).worker.hasPayloadConverter)
    throw new Error('The build has a custom payload converter.');
  const [payloads = []] = await decodePayloads(replayer, [
    { payloads: args, context: { type: 'workflow', namespace, workflowId } },
  ]);
  return payloads.map((payload) => {
    const encoding = getPayloadEncoding(payload);
    if (encoding === 'binary/plain') return payload.data ?? new Uint8Array();
    if (encoding === 'json/plain' || encoding === 'binary/null') return decodePayloadValue(payload);
    throw new Error('They need a codec: pass --worker-options or --codec-endpoint.');
  });
}

/** Pausing a Schedule is a usual step in retiring its workflow, so an inactive one does not fail the check. */
function applyScheduleState(finding: Finding, { isActive }: ScheduledWorkflow): Finding {
  if (isActive || finding.kind === 'schedule-unchecked') return finding;
  const message = `${finding.message} It is paused or has no future action, so this matters only if it is resumed or triggered.`;
  return { ...finding, kind: 'schedule-unchecked', message };
}
