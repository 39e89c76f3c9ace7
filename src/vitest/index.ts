import { afterAll, describe, type TestContext, test } from 'vitest';
import type { Report } from '../core/check/report.js';
import { ReplayCheckError } from '../core/error.js';
import type { CheckOptions } from '../harness/commands/check.js';
import type { ProjectOptions } from '../harness/project/project.js';
import { check } from '../index.js';
import { escapeText } from '../report/format/text.js';
import {
  describeUnclaimedFailures,
  formatProblem,
  getExplorationOutcome,
  getTestOutcome,
  type TestOutcome,
} from './test-outcome.js';
import { planTests, type TestPlan } from './test-plan.js';

export interface TestOptions
  extends ProjectOptions,
    Pick<
      CheckOptions,
      'paths' | 'strict' | 'concurrency' | 'showPayloads' | 'allowEmpty' | 'shard' | 'events' | 'explore' | 'continue'
    > {
  /** The name of the suite. By default, `replay-check`. */
  readonly name?: string | undefined;
  /** Receives the report, after the tests. */
  readonly onReport?: ((report: Report) => unknown) | undefined;
}

/** The check has its own watchdog for a replay that hangs, and an install can take minutes. */
const NO_TIMEOUT = 0;
const EXPLORATION_TITLE = 'generated runs';

/** Declares a suite with a test for each history, and one for exploration if there is a baseline. They share one check. */
export function testHistories(options?: TestOptions): void;
export function testHistories(paths: string | readonly string[], options?: Omit<TestOptions, 'paths'>): void;
export function testHistories(first: string | readonly string[] | TestOptions = {}, rest?: TestOptions): void {
  const named = typeof first === 'string' || Array.isArray(first);
  const options = (named ? { ...rest, paths: [first].flat() } : first) as TestOptions;
  describe(options.name ?? 'replay-check', async () => {
    try {
      declareTests(await planTests(options), options);
    } catch (error) {
      // Thrown here, it would fail the file's other tests too.
      test('the check can start', () => throwAsTestError(error));
    }
  });
}

function declareTests({ histories, explores }: TestPlan, options: TestOptions): void {
  let pendingReport: Promise<Report> | undefined;
  let isFiltered = false;

  /** The first test starts the check, limited to the tests that Vitest has selected. */
  function getReport({ task }: TestContext): Promise<Report> {
    if (pendingReport) return pendingReport;
    const selectedTitles = new Set(task.suite?.tasks.filter(({ mode }) => mode === 'run').map(({ name }) => name));
    const sources = [
      ...new Set(histories.filter(({ title }) => selectedTitles.has(title)).map(({ source }) => source)),
    ];
    isFiltered = sources.length < new Set(histories.map(({ source }) => source)).size;
    pendingReport = check({
      ...options,
      explore: explores && selectedTitles.has(EXPLORATION_TITLE),
      ...(isFiltered && { fileSet: { sources, scope: 'part', isOptional: true }, allowEmpty: true }),
    }).catch(throwAsTestError);
    return pendingReport;
  }

  function declareTest(title: string, getOutcome: (report: Report) => TestOutcome | Promise<TestOutcome>): void {
    test(title, { timeout: NO_TIMEOUT }, async (context) => {
      const { outcome, text } = await getOutcome(await getReport(context));
      if (outcome === 'fail') throw createTestError(text);
      if (outcome === 'skip') context.skip(text);
      // Vitest has annotations from 3.2 on.
      if (text) await context.annotate?.(text, 'warning');
    });
  }

  for (const history of histories)
    declareTest(history.title, (report) => getTestOutcome(report, history, Boolean(options.workers?.length)));
  if (explores) declareTest(EXPLORATION_TITLE, getExplorationOutcome);
  const hasTests = explores || histories.length > 0;
  if (!hasTests) {
    declareTest('there are histories, or none are needed', (report) => {
      const text = describeUnclaimedFailures(report, []);
      return { outcome: text ? 'fail' : 'pass', text };
    });
  }

  afterAll(async () => {
    // The tests have already reported a check that could not start.
    const report = await pendingReport?.catch(() => undefined);
    if (!report) return;
    for (const { name, warnings } of report.builds) {
      for (const warning of warnings) console.warn(escapeText(`${name}: ${warning}`));
    }
    await options.onReport?.(report);
    // A few histories can't show that an expectation no longer happens.
    const text =
      hasTests && describeUnclaimedFailures(isFiltered ? { ...report, expectations: [] } : report, histories);
    if (text) throw createTestError(text);
  }, NO_TIMEOUT);
}

function throwAsTestError(error: unknown): never {
  throw error instanceof ReplayCheckError ? createTestError(formatProblem(error)) : error;
}

/** Vitest prints errors with the same stack once. The frames of this file would tell the reader nothing. */
function createTestError(message: string): Error {
  return Object.assign(new Error(message), { name: 'Replay', stack: `Replay: ${message}` });
}
