import path from 'node:path';
import type { Build } from '../../../core/build.js';
import { ReplayCheckError } from '../../../core/error.js';
import type { Finding } from '../../../core/finding.js';
import type { HistorySource } from '../../../core/history/history.js';
import { isSdkPatch } from '../../../core/patches/patch-call-site.js';
import { findTypeErrors } from '../../interface/read-build-interface.js';
import { toRelativePath } from '../../paths.js';
import type { Bundle } from '../../sdk/bundle-file.js';
import { BundleIndex } from '../../static-analysis/bundle-index.js';
import { findPatchCalls } from '../../static-analysis/patch-calls.js';
import type { EditedTexts, RunFailure, Verifier, WorkflowVerification } from '../search/verifier.js';
import type { EditableSources } from '../source/read-sources.js';
import { mapToOriginalLine } from './line-mapping.js';
import { getFirstFinding, type OpenBuild, type RunChecker } from './run-checker.js';

type TypeDiagnostic = Awaited<ReturnType<Verifier['findNewTypeErrors']>>[number];

export interface VerifierContext {
  readonly runChecker: RunChecker;
  readonly current: OpenBuild;
  /** Without one, only the added histories stand for old runs. */
  readonly baseline?: OpenBuild | undefined;
  readonly sources: EditableSources;
  readonly signal?: AbortSignal | undefined;
}

export function toRunFailure({ message, source }: Pick<Finding, 'message' | 'source'>): RunFailure {
  return { message, locations: source ? [{ file: source.file, line: source.line }] : [] };
}

/** Verifies edits of one build. The edited text reaches the bundler and the compiler in memory, so no file changes. */
export class EditVerifier implements Verifier {
  readonly #context: VerifierContext;
  readonly #build: Build;
  readonly #historiesByType = new Map<string, HistorySource[]>();
  #originalTypeErrors: Promise<TypeDiagnostic[]> | undefined;
  #ungatedCurrent: Promise<OpenBuild> | undefined;
  #currentPatchIds: Promise<string[]> | undefined;

  constructor(context: VerifierContext) {
    this.#context = context;
    this.#build = context.current.replayer.build;
  }

  /** Adds a history that every edit must replay. */
  addHistory(workflowType: string, source: HistorySource): void {
    this.#historiesByType.getOrInsert(workflowType, []).push(source);
  }

  async findNewTypeErrors(texts: EditedTexts): Promise<TypeDiagnostic[]> {
    const errors = await this.#findTypeErrors(texts);
    if (errors.length === 0) return [];
    this.#originalTypeErrors ??= this.#findTypeErrors(new Map());
    // An edit moves lines, so errors match by file and message.
    const getKey = ({ file, message }: TypeDiagnostic): string => `${file}\0${message}`;
    const originalErrors = Map.groupBy(await this.#originalTypeErrors, getKey);
    return errors.filter((error) => !originalErrors.get(getKey(error))?.pop());
  }

  async verifyRuns(
    texts: EditedTexts,
    workflowTypes: readonly string[],
    newPatchIds: readonly string[] = [],
  ): Promise<Map<string, WorkflowVerification> | string> {
    const { runChecker, current } = this.#context;
    const spec = { ...current.spec, sourceOverrides: this.#toSourceOverrides(texts) };
    // With every gate open and no marker written, a new run's history holds only its steps.
    const ungate = [...(await this.#listCurrentPatchIds()), ...newPatchIds];
    let builds: OpenBuild[];
    try {
      builds = await runChecker.openBuilds([
        { spec, role: 'checked' },
        { spec: { ...spec, name: 'edited', ungate }, role: 'checked' },
      ]);
    } catch (error) {
      if (error instanceof ReplayCheckError) return error.message;
      throw error;
    }
    const [edited, ungatedEdited] = builds as [OpenBuild, OpenBuild];
    try {
      const [oldRunResults, newRunResults] = await Promise.all([
        this.#verifyOldRuns(edited, texts, workflowTypes),
        this.#verifyNewRuns(ungatedEdited, workflowTypes),
      ]);
      return new Map(workflowTypes.map((type) => [type, { ...oldRunResults.get(type), ...newRunResults.get(type) }]));
    } finally {
      await runChecker.closeBuilds(builds);
    }
  }

  async #verifyOldRuns(
    build: OpenBuild,
    texts: EditedTexts,
    workflowTypes: readonly string[],
  ): Promise<Map<string, WorkflowVerification>> {
    const { runChecker, baseline, sources } = this.#context;
    const isExported = (type: string): boolean =>
      [build, baseline].some((open) => open?.replayer.workflowTypes.includes(type));
    // The default export runs the types that have no export of their own.
    const getVerifiedType = (type: string): string =>
      workflowTypes.includes(type) || isExported(type) ? type : 'default';
    const findings = new Map<string, Pick<Finding, 'message' | 'source'>>();
    const workflows = await runChecker.checkRuns({
      build,
      baseline,
      workflowTypes: workflowTypes.filter(isExported),
      listSources: async () =>
        [...this.#historiesByType].flatMap(([type, histories]) =>
          workflowTypes.includes(getVerifiedType(type)) ? histories : [],
        ),
      onHistory: ({ result }) =>
        result.exit > 0 && findings.getOrInsert(getVerifiedType(result.workflowType), getFirstFinding(result)),
      onCounterexample: (type, source) => this.addHistory(type, source),
    });
    for (const workflow of workflows) {
      // Only a history can verify a type of which no run could be generated.
      const isUnproved =
        workflow.status === 'unchecked' && !this.#historiesByType.has(workflow.workflowType) && workflow.runCount > 0;
      if (workflow.exit > 0 || isUnproved) findings.getOrInsert(workflow.workflowType, getFirstFinding(workflow));
    }
    return new Map(
      workflowTypes.map((type) => {
        const finding = findings.get(type);
        const failure = finding && toRunFailure(finding);
        const locations = failure?.locations.map(({ file, line }) => {
          const [originalText, editedText] = [sources.texts.get(file), texts.get(file)];
          return { file, line: originalText && editedText ? mapToOriginalLine(originalText, editedText, line) : line };
        });
        const rollback = workflows.find(({ workflowType }) => workflowType === type);
        return [type, { oldRunFailure: failure && { ...failure, locations: locations ?? [] }, rollback }];
      }),
    );
  }

  /** Generates runs on the unedited code, and replays them on the edited code. */
  async #verifyNewRuns(build: OpenBuild, workflowTypes: readonly string[]): Promise<Map<string, WorkflowVerification>> {
    const { runChecker, current } = this.#context;
    const types = workflowTypes.filter((type) => current.replayer.workflowTypes.includes(type));
    if (types.length === 0) return new Map();
    const baseline = await this.#getUngatedCurrent();
    const workflows = await runChecker.checkRuns({
      build,
      baseline,
      workflowTypes: types,
      continuation: false,
      rollback: false,
    });
    return new Map(
      workflows.map((workflow) => {
        const { workflowType, status, skipped } = workflow;
        const differs = status !== 'pass' && status !== 'unchecked';
        const areNewRunsUnchecked = status === 'unchecked' || skipped === 'excluded' || skipped === 'pinned';
        return [
          workflowType,
          { newRunDifference: differs ? getFirstFinding(workflow).message : undefined, areNewRunsUnchecked },
        ];
      }),
    );
  }

  #getUngatedCurrent(): Promise<OpenBuild> {
    const { runChecker, current } = this.#context;
    this.#ungatedCurrent ??= this.#listCurrentPatchIds().then(async (ungate) => {
      if (ungate.length === 0) return { ...current, role: 'baseline' };
      const [build] = await runChecker.openBuilds([{ spec: { ...current.spec, ungate }, role: 'baseline' }]);
      return build as OpenBuild;
    });
    return this.#ungatedCurrent;
  }

  #listCurrentPatchIds(): Promise<string[]> {
    this.#currentPatchIds ??= this.#context.current.replayer.pool.bundled.then(({ bundle }) =>
      listBundlePatchIds(bundle, this.#context.sources),
    );
    return this.#currentPatchIds;
  }

  #toSourceOverrides(texts: EditedTexts): Record<string, string> {
    const overrides = [...texts].map(([file, text]) => [path.resolve(this.#build.root, file), text]);
    return { ...this.#build.sourceOverrides, ...Object.fromEntries(overrides) };
  }

  async #findTypeErrors(texts: EditedTexts): Promise<TypeDiagnostic[]> {
    const { root } = this.#build;
    const files = [...this.#context.sources.texts.keys()].filter((file) => /\.[cm]?tsx?$/.test(file));
    if (files.length === 0) return [];
    const build = { ...this.#build, sourceOverrides: this.#toSourceOverrides(texts) };
    const errors = await findTypeErrors(
      build,
      files.map((file) => path.resolve(root, file)),
      this.#context.signal,
    );
    return errors.map(({ file, line, message }) => ({ file: toRelativePath(root, file), line, message }));
  }
}

/** The constant patch ids of a build whose own source has a gate. Gates in packages alone are never edited. */
function listBundlePatchIds({ code }: Bundle, { texts }: EditableSources): string[] {
  if (!texts.values().some((text) => /patched|deprecatePatch/.test(text))) return [];
  const calls = findPatchCalls(new BundleIndex(code)) ?? [];
  return [...new Set(calls.filter(({ id, computed }) => !computed && !isSdkPatch(id)).map(({ id }) => id))];
}
