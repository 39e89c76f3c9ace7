// The entry of a replay process for `patches`: it replays each history again with each patch's next step taken.
import { getFindingsStatus } from '../../core/finding-kinds.js';
import { getPatchUsages, type StepTrial } from '../../core/patches/patch-usage.js';
import { createInstrumentedService, type ReplayContext } from '../coverage/instrumented-service.js';
import { serveRpc } from '../process/serve.js';

/** The patches whose next step some run rules out. They get no more trials. */
const blockedPatchIds = new Set<string>();

async function runTrial(context: ReplayContext, id: string, step: StepTrial['step']): Promise<StepTrial> {
  const { build, analysis } = context;
  const key = step === 'deprecate' ? 'deprecate' : 'ungate';
  const originalIds = build[key];
  Object.assign(build, { [key]: [...(originalIds ?? []), id] });
  const { findings } = await context.replayAgain();
  Object.assign(build, { [key]: originalIds });

  const originalFindings = new Set(analysis.findings.map(({ kind, eventId }) => `${kind} ${eventId}`));
  const newFindings = findings.filter(({ kind, eventId }) => !originalFindings.has(`${kind} ${eventId}`));
  return { id, step, passed: getFindingsStatus(newFindings) === 'pass' };
}

serveRpc(
  createInstrumentedService({ probeLines: false }, async (context) => {
    const usages = getPatchUsages(context.analysis).filter(({ reached }) => reached);
    const declined = usages.map(({ id }) => id).filter((id) => context.probeHook.declinesPatch(id));
    const trials: StepTrial[] = [];
    for (const { id, marker, call } of usages) {
      if (marker === 'none' || (call === 'deprecatePatch' && marker !== 'deprecated')) blockedPatchIds.add(id);
      if (!blockedPatchIds.has(id))
        trials.push(await runTrial(context, id, call === 'patched' ? 'deprecate' : 'remove'));
    }
    return { trials, declined };
  }),
);
