import { ReplayCheckError } from '../../core/error.js';
import type { Ledger, PatchEntry } from '../../core/patches/ledger.js';
import { type EditSession, openEditSession } from '../fix/edit-session.js';
import { EditSet } from '../fix/edit-set.js';
import { isServerInputRequested } from '../input/input.js';
import { editPatchSteps } from '../patches/edit-patch-steps.js';
import { findProjectSet } from '../workers/find-workers.js';
import { splitInputByWorker } from '../workers/worker-tasks.js';
import type { PatchesOptions } from './patches.js';

/** Computes the ledger with `readLedger`, and takes each proven step in the source files. */
export async function writePatchSteps(
  options: PatchesOptions,
  readLedger: (options: PatchesOptions) => Promise<Ledger>,
): Promise<Ledger> {
  const projectSet = await findProjectSet(options);
  const { project, workers, selectedWorkers } = projectSet;
  if (options.paths?.includes('-'))
    throw new ReplayCheckError('bad-flag', "--write reads the histories twice, so it can't take them from stdin.");
  if (selectedWorkers.length < workers.length) {
    throw new ReplayCheckError('bad-flag', '--write needs every worker, since they may share a patch.', {
      next: 'Leave out --worker.',
    });
  }
  const ledger = await readLedger(options);
  const editSet = new EditSet();
  const isReady = ({ next }: PatchEntry): boolean => next === 'deprecate' || next === 'remove';
  const readyEntries = ledger.patches.filter(isReady);
  let reasons = new Map(readyEntries.map(({ id }) => [id, 'the ledger is incomplete']));

  if (readyEntries.length > 0 && ledger.exit !== 2) {
    await using resources = new AsyncDisposableStack();
    // The ledger has dealt with the baseline. Queries replay closed runs too.
    const sessionOptions = {
      ...options,
      against: false as const,
      ...(isServerInputRequested(options) && { includeClosed: true }),
    };
    const tasks =
      workers.length > 0
        ? (await splitInputByWorker(projectSet, sessionOptions)).tasks
        : [{ ...sessionOptions, project }];
    const files = readyEntries.flatMap(({ calls }) => calls.flatMap(({ source }) => source?.file ?? []));
    const sessions: EditSession[] = [];
    for (const task of tasks) {
      const session = resources.use(
        await openEditSession(task.project, { ...task, builds: [ledger.basis.build] }, editSet),
      );
      if (files.some((file) => session.sources.texts.has(file))) sessions.push(session);
      else await session[Symbol.asyncDispose]();
    }
    options.events?.emit({ type: 'activity', message: 'verifying the edits' });
    reasons = await editPatchSteps(readyEntries, sessions);
  }
  const describeOutcome = ({ id }: PatchEntry): Partial<PatchEntry> =>
    reasons.has(id) ? { written: false, notWrittenReason: reasons.get(id) } : { written: true };
  return {
    ...ledger,
    patches: ledger.patches.map((entry) => (isReady(entry) ? { ...entry, ...describeOutcome(entry) } : entry)),
    edits: editSet.finish(project.cwd, true),
  };
}
