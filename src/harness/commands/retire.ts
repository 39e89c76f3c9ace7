import { existsSync } from 'node:fs';
import path from 'node:path';
import { glob } from 'tinyglobby';
import { ReplayCheckError } from '../../core/error.js';
import { getFindingsStatus } from '../../core/finding-kinds.js';
import type { GoldenEntry } from '../../core/golden/manifest.js';
import type { RetireReport } from '../../core/golden/report.js';
import { getPatchUsages, wasReplayed } from '../../core/patches/patch-usage.js';
import type { OperationOptions } from '../events.js';
import { GoldenHistoryStore, resolveGoldenRoot } from '../golden/golden-history-store.js';
import { MANIFEST_FILE_NAME } from '../history/history-file-filter.js';
import { loadProject, type Project, type ProjectOptions, planBuilds } from '../project/project.js';
import { isDeployableBuild } from '../rehearsal/rehearsal-builds.js';

/** A golden must meet every condition that is given. `builds` are those that executed its run. */
export interface RetireOptions extends ProjectOptions, OperationOptions {
  /** Recorded more than this many milliseconds ago. */
  readonly olderThanMs?: number | undefined;
  /** A patch id: `patched()` returned false for it in the run. */
  readonly patch?: string | undefined;
  /** A patch id: the run carries its marker, and that is not a deprecated one. */
  readonly marker?: string | undefined;
  /** Confirms that no such run is left, open or within retention. Without it, the goldens are only listed. */
  readonly confirmed?: boolean | undefined;
}

interface StoredGolden {
  readonly store: GoldenHistoryStore;
  readonly golden: GoldenEntry;
}

/** Deletes the golden histories that represent no existing run. It prints nothing. */
export async function retire(options: RetireOptions = {}): Promise<RetireReport> {
  const { builds = [], olderThanMs, patch, marker, confirmed = false } = options;
  if (builds.length === 0 && olderThanMs === undefined && !patch && !marker) {
    throw new ReplayCheckError('bad-flag', 'No condition selects the golden histories to retire.', {
      next: 'Give --build NAME, --older-than AGE, --patch ID or --marker ID.',
    });
  }
  const project = await loadProject(options);
  const cwd = resolveGoldenRoot(project);
  const manifests = existsSync(cwd)
    ? await glob(`**/${MANIFEST_FILE_NAME}`, { cwd, absolute: true, ignore: '**/node_modules' })
    : [];
  const stores = manifests.sort().map((file) => new GoldenHistoryStore(path.dirname(file), project.root));
  const all = stores.flatMap((store) => store.goldens.map((golden): StoredGolden => ({ store, golden })));

  let selected = all.filter(
    ({ golden }) =>
      (builds.length === 0 || golden.builds.some(({ name }) => builds.includes(name))) &&
      (olderThanMs === undefined || Date.now() - Date.parse(golden.recordedAt) > olderThanMs) &&
      (!marker || golden.markers.includes(marker)),
  );
  if (patch && selected.length > 0) selected = await filterByUnpatchedPath(project, selected, patch, options);

  options.signal?.throwIfAborted();
  for (const store of confirmed ? stores : [])
    await store.remove(selected.filter((each) => each.store === store).map(({ golden }) => golden));
  const files = selected.map(({ store, golden }) => store.getSource(golden).name);
  return { version: 1, files, removed: confirmed, others: all.length - selected.length };
}

/** A history does not show that `patched()` returned false. A replay on a build that has the call does. */
async function filterByUnpatchedPath(
  project: Project,
  candidates: StoredGolden[],
  patch: string,
  options: RetireOptions,
): Promise<StoredGolden[]> {
  const all = planBuilds(project, { ...options, builds: undefined, against: false }).map(({ spec }) => spec);
  const current = all.filter((spec) => isDeployableBuild(spec) && spec.name !== project.config.baseline);
  const { openPlainChecker } = await import('../golden/recording-verifier.js');
  await using checker = await openPlainChecker(project, current.length > 0 ? current : all, {
    signal: options.signal,
    expected: candidates.length,
  });
  const sources = candidates.map(({ store, golden }) => store.getSource(golden));
  const selectedNames = new Set<string>();
  let [isPatchReached, done] = [false, 0];
  await checker.checkAll(sources, (checked) => {
    for (const { source, analysis } of checked) {
      const { gates = [], findings } = analysis;
      if (getFindingsStatus(findings) === 'error')
        throw new ReplayCheckError('not-replayed', `${source.name} could not be replayed: ${findings[0]?.message}`);
      isPatchReached ||= gates.some(({ id }) => id === patch);
      // A failed replay may reach a `patched()` call that the run never made.
      const usages = wasReplayed(analysis) ? getPatchUsages(analysis) : [];
      if (usages.some(({ id, marker }) => id === patch && marker === 'none')) selectedNames.add(source.name);
    }
    done++;
    options.events?.emit({ type: 'progress', done, total: sources.length });
  });
  if (!isPatchReached) {
    throw new ReplayCheckError('unknown-patch', `None of the selected golden histories reaches patched("${patch}").`, {
      next: 'Check the id with `replay-check patches`. If the call was removed from the code, select by --marker or --build.',
    });
  }
  return candidates.filter(({ store, golden }) => selectedNames.has(store.getSource(golden).name));
}
