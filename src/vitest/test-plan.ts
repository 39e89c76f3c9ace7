import { readFileSync, statSync } from 'node:fs';
import type { Result } from '../core/check/report.js';
import { ReplayCheckError } from '../core/error.js';
import type { HistorySource } from '../core/history/history.js';
import { type CheckOptions, isExploring } from '../harness/commands/check.js';
import { MAX_FILE_BYTES } from '../harness/history/limits.js';
import { findFileSet } from '../harness/input/file-input.js';
import { isServerInputRequested } from '../harness/input/input.js';
import { loadRootProject } from '../harness/project/project-set.js';
import { escapeLine } from '../report/format/text.js';
import { getHistoryName } from '../report/view-model/result-groups.js';

/** A history that gets a test. */
export interface ListedHistory extends Pick<Result, 'history' | 'index'> {
  readonly title: string;
  readonly source: HistorySource;
}

export interface TestPlan {
  readonly histories: readonly ListedHistory[];
  /** The check also generates runs. */
  readonly explores: boolean;
}

const START_EVENT_KEY = '"workflowExecutionStartedEventAttributes"';

/** Lists what a check with these options will cover. */
export async function planTests(options: CheckOptions): Promise<TestPlan> {
  if (isServerInputRequested(options) || options.paths?.includes('-')) {
    throw new ReplayCheckError(
      'bad-flag',
      'testHistories takes files, since Vitest lists its tests before it runs them.',
      {
        next: 'Save the histories with `replay-check pull`, or call check() in one test.',
      },
    );
  }
  const project = await loadRootProject(options);
  const explores = isExploring(project, options);
  const { sources } = await findFileSet(project, { ...options, areHistoriesOptional: explores });
  const histories: ListedHistory[] = [];
  for (const source of sources) {
    const { name: history, file } = source as HistorySource & { file: string };
    const count = hasSingleStartEvent(file)
      ? 1
      : (await import('../harness/history/read.js')).readSource(source).length;
    for (let index = 0; index < count; index++) {
      const historyKey = { history, ...(count > 1 && { index }) };
      histories.push({ ...historyKey, source, title: escapeLine(getHistoryName(historyKey)) });
    }
  }
  return { histories, explores };
}

/** Plain JSON with one start event, as most files are. Parsing each would add much to the time of the check. */
function hasSingleStartEvent(file: string): boolean {
  try {
    const bytes = statSync(file).size <= MAX_FILE_BYTES ? readFileSync(file) : Buffer.of();
    const first = bytes.indexOf(START_EVENT_KEY);
    return first >= 0 && !bytes.includes(START_EVENT_KEY, first + 1);
  } catch {
    return false;
  }
}
