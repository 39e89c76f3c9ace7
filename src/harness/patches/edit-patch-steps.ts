import type { PatchEntry } from '../../core/patches/ledger.js';
import { UnsupportedEditError } from '../fix/edit/file-editor.js';
import type { EditSession } from '../fix/edit-session.js';
import type { EditedTexts } from '../fix/search/verifier.js';
import type { SourceFile } from '../fix/source/source-file.js';
import { applyStepEdit, planStepEdits, type StepEdit } from './cleanup/step-editor.js';

interface PlannedStep {
  readonly id: string;
  readonly edits: ReadonlyMap<string, StepEdit>;
}

/**
 * Edits the source for the next step of each patch in `entries`, and keeps the edits that every session verifies.
 * Resolves to the reason for each patch that is left as it is.
 */
export async function editPatchSteps(
  entries: readonly PatchEntry[],
  sessions: readonly EditSession[],
): Promise<Map<string, string>> {
  const reasons = new Map<string, string>();
  const getFile = (filePath: string): SourceFile => {
    const { tree, readOnlyReasons } = sessions.find(({ sources }) => sources.texts.has(filePath))?.sources ?? {};
    const [file, reason] = [tree?.getFile(filePath), readOnlyReasons?.get(filePath)];
    if (reason || !file) throw new UnsupportedEditError(reason ?? `${filePath} is no source file of the project`);
    return file;
  };
  const applySteps = (steps: readonly PlannedStep[]): EditedTexts => {
    const files = new Map<string, SourceFile>();
    for (const [filePath, edit] of steps.flatMap(({ edits }) => [...edits])) {
      files.set(filePath, applyStepEdit(files.get(filePath) ?? getFile(filePath), edit));
    }
    return new Map(files.values().map(({ path, text }) => [path, text]));
  };
  const plannedSteps = entries.flatMap((entry): PlannedStep[] => {
    try {
      const step = { id: entry.id, edits: planStepEdits(entry, getFile) };
      applySteps([step]);
      return [step];
    } catch (error) {
      if (!(error instanceof UnsupportedEditError)) throw error;
      reasons.set(entry.id, error.message);
      return [];
    }
  });
  if (plannedSteps.length === 0) return reasons;

  for (const session of sessions) {
    await session.checkUnedited(
      ({ source, result }) => result.exit === 0 && session.verifier.addHistory(result.workflowType, source),
    );
  }
  // The steps usually pass together. Where they don't, each half is tried on top of those that have passed.
  const acceptedSteps: PlannedStep[] = [];
  const verifySteps = async (steps: readonly PlannedStep[]): Promise<void> => {
    const texts = applySteps([...acceptedSteps, ...steps]);
    let problem: string | undefined;
    for (const session of sessions) problem ??= await findProblem(session, selectOwnTexts(session, texts));
    if (!problem) acceptedSteps.push(...steps);
    else if (steps.length === 1) reasons.set((steps[0] as PlannedStep).id, problem);
    else {
      const middle = Math.ceil(steps.length / 2);
      await verifySteps(steps.slice(0, middle));
      await verifySteps(steps.slice(middle));
    }
  };
  await verifySteps(plannedSteps);
  const texts = applySteps(acceptedSteps);
  for (const session of sessions) session.keepEdits(selectOwnTexts(session, texts));
  return reasons;
}

function selectOwnTexts({ sources }: EditSession, texts: EditedTexts): EditedTexts {
  return new Map([...texts].filter(([file]) => sources.texts.has(file)));
}

async function findProblem(
  { verifier, current, sources: { tree } }: EditSession,
  texts: EditedTexts,
): Promise<string | undefined> {
  if (texts.size === 0) return undefined;
  const workflowTypes = current.replayer.workflowTypes.filter((type) =>
    tree
      .listReachableDeclarations(tree.findWorkflow(type))
      .values()
      .some(({ file }) => texts.has(file.path)),
  );
  const [[typeError], results] = await Promise.all([
    verifier.findNewTypeErrors(texts),
    verifier.verifyRuns(texts, workflowTypes),
  ]);
  if (typeof results === 'string') return `the edited code can't be built: ${results}`;
  if (typeError) return `the edited code does not type-check: ${typeError.file}: ${typeError.message}`;
  for (const { oldRunFailure, newRunDifference } of results.values()) {
    if (oldRunFailure) return `a history fails on the edited code: ${oldRunFailure.message}`;
    if (newRunDifference) return `the edit changes new runs: ${newRunDifference}`;
  }
  return undefined;
}
