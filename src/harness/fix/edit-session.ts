import path from 'node:path';
import { type Problem, ReplayCheckError } from '../../core/error.js';
import type { ExploredWorkflow } from '../../core/exploration/exploration-report.js';
import type { CheckedHistory } from '../check/checker.js';
import { selectTargetBuild } from '../coverage/instrumented-replay.js';
import { findFileSet } from '../input/file-input.js';
import { type HistoryInput, type InputOptions, isServerInputRequested, openInput } from '../input/input.js';
import { type Project, type ProjectOptions, planBuilds } from '../project/project.js';
import type { EditSet } from './edit-set.js';
import type { EditedTexts } from './search/verifier.js';
import { type EditableSources, readEditableSources } from './source/read-sources.js';
import { EditVerifier } from './verification/edit-verifier.js';
import { type OpenBuild, RunChecker, type RunCheckerOptions } from './verification/run-checker.js';

export interface EditSessionOptions extends ProjectOptions, InputOptions, Omit<RunCheckerOptions, 'remoteCodec'> {}

/** One worker's open builds, source and histories, for a command that edits its source. */
export interface EditSession extends AsyncDisposable {
  readonly current: OpenBuild;
  readonly baseline: OpenBuild | undefined;
  readonly sources: EditableSources;
  readonly verifier: EditVerifier;
  /** Checks the command's histories on the unedited code, and explores it if there is a baseline. Call it once. */
  checkUnedited(
    onHistory: (history: CheckedHistory) => void,
  ): Promise<{ workflows: readonly ExploredWorkflow[]; problems: readonly Problem[] }>;
  /** Adds verified edits to the command's `EditSet`. */
  keepEdits(texts: EditedTexts): void;
}

/** Rejects if a build can't run, or if the checked build has no source to edit. */
export async function openEditSession(
  project: Project,
  options: EditSessionOptions,
  editSet: EditSet,
): Promise<EditSession> {
  const plannedBuilds = planBuilds(project, options);
  const { spec } = selectTargetBuild(plannedBuilds);
  if (spec.bundle || spec.git !== undefined) {
    throw new ReplayCheckError(
      'not-editable',
      `Build "${spec.name}" is a ${spec.bundle ? 'prebuilt bundle' : 'git revision'}, so it has no source files to edit.`,
      {
        next: 'Name the source with --workflows, or another build with --build.',
      },
    );
  }
  await using resources = new AsyncDisposableStack();
  const fileSet = isServerInputRequested(options)
    ? undefined
    : (options.fileSet ?? (await findFileSet(project, { ...options, areHistoriesOptional: true })));
  if (fileSet?.sources.length === 0 && options.paths?.length && !options.allowEmpty) {
    throw new ReplayCheckError('no-histories', `No history was found in ${options.paths.join(', ')}.`, {
      next: 'If that is expected, pass --allow-empty.',
    });
  }
  const input: HistoryInput = resources.adopt(await openInput(project, { ...options, fileSet }), (opened) =>
    opened.close(),
  );
  const runChecker = resources.use(new RunChecker(project, { ...options, remoteCodec: input.remoteCodec }));
  const currentPlan = { spec: { ...spec, sourceOverrides: editSet.sourceOverrides }, role: 'checked' } as const;
  const baselinePlans = plannedBuilds.filter(({ role }) => role === 'baseline').slice(0, 1);
  const [current, baseline] = (await runChecker.openBuilds([currentPlan, ...baselinePlans])) as [OpenBuild, OpenBuild?];
  // A build with a `prepare` command runs in a copy, but the edits go to the user's files.
  const sourceRoot = path.resolve(project.root, spec.folder ?? '.');
  const sources = await readEditableSources(
    current.replayer.build,
    (await current.replayer.pool.bundled).bundle,
    sourceRoot,
  );
  const verifier = new EditVerifier({ runChecker, current, baseline, sources, signal: options.signal });
  const ownedResources = resources.move();
  return {
    current,
    baseline,
    sources,
    verifier,
    async checkUnedited(onHistory) {
      const workflows = await runChecker.checkRuns({
        build: current,
        baseline,
        listSources: (checker) => input.listSources(checker),
        onHistory,
        onCounterexample: (workflowType, source) => verifier.addHistory(workflowType, source),
      });
      return { workflows, problems: input.getSummary().problems ?? [] };
    },
    keepEdits(texts) {
      for (const [file, text] of texts)
        editSet.addEdit(path.resolve(sourceRoot, file), sources.texts.get(file) as string, text);
    },
    [Symbol.asyncDispose]: () => ownedResources.disposeAsync(),
  };
}
