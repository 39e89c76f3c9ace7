import {
  type ComparedRuns,
  type ContinuationFault,
  findContinuationFaults,
  hasFinished,
  isCertainWithoutFreshRun,
} from '../../core/continuation/continuation-faults.js';
import { createFaultFinding } from '../../core/continuation/fault-findings.js';
import type { ObservationRequest, RunObservation, RunPrefix } from '../../core/continuation/run-observation.js';
import type { SearchContext } from '../../core/exploration/generated-run.js';
import { assignChoices, Search } from '../../core/exploration/search.js';
import type { Finding } from '../../core/finding.js';
import { NO_CHOICES, type RunChoices } from '../../core/simulation/choices.js';
import type { ExplorableBuild } from './explorable-build.js';
import { generateMatches, getMatch } from './pattern-matches.js';

const BATCH_SIZE = 12;
const MAX_RUN_COUNT = 96;
/** The number of activations that the continuations of one history may replay, which limits those of a long one. */
const MAX_REPLAYED_ACTIVATION_COUNT = 20_000;
/** A longer run is not repeated from its start on the new build. */
const MAX_FRESH_EVENT_COUNT = 2000;
/** Events that a run on the new build may need beyond those of the run that it is compared with. */
const EXTRA_EVENT_COUNT = 10;
/** A run can't finish only if it does not in this many other continuations, with this many events more. */
const RETRY_COUNT = 16;
const RETRY_EXTRA_EVENT_COUNT = 100;

/** One open run that began on `baseline` and goes on on `build`. */
export interface OpenRun {
  readonly build: ExplorableBuild;
  readonly baseline: ExplorableBuild;
  /** Its history so far, as `build` and `baseline` receive it. */
  readonly prefixes: readonly [RunPrefix, RunPrefix];
  readonly context: SearchContext;
}

export function createSearchContext(workflowType: string): SearchContext {
  return {
    workflowType,
    dictionary: { strings: [], numbers: [] },
    shapes: new Map(),
    knownSignals: [],
    skippablePatchIds: [],
    declinedPatchIds: [],
    asksQueries: false,
  };
}

/** Searches the futures of an open run for faults. `seeds` are tried first. */
export async function findContinuationFindings(
  openRun: OpenRun,
  hidesValues: boolean,
  seeds: readonly RunChoices[],
): Promise<Finding[]> {
  const { build, baseline, prefixes } = openRun;
  const { workflowType } = openRun.context;
  const [code, baselineCode] = await Promise.all([build.getCode(), baseline.getCode()]);
  const names = code.getReachableCode(workflowType).names.union(baselineCode.getReachableCode(workflowType).names);
  const search = new Search({ seed: 1, names, changedProbes: [], generateMatch: getMatch });
  for (const choices of seeds) search.addSeed(choices);
  const maxRunCount = Math.min(
    MAX_RUN_COUNT,
    Math.ceil(MAX_REPLAYED_ACTIVATION_COUNT / prefixes[0].activations.length),
  );
  const findings = new Map<string, Finding>();

  do {
    const { dictionary, shapes } = search.hints;
    const context = structuredClone({
      ...openRun.context,
      dictionary,
      shapes: new Map([...openRun.context.shapes, ...shapes]),
    });
    const batch = search.takeBatch(Math.min(BATCH_SIZE, maxRunCount));
    const observations = await build.pool.run(
      'observeRuns',
      context,
      batch.map((choices) => ({ prefix: prefixes[0], choices })),
    );
    for (const [index, upgraded] of observations.entries()) {
      build.recordCoverage(upgraded.feedback);
      await generateMatches([upgraded.feedback]);
      if (!search.recordRun(upgraded, [upgraded.feedback]).isNew && !seeds.includes(batch[index] as RunChoices))
        continue;
      const { faults, runs } = await findFaults({ ...openRun, context }, upgraded.choices, upgraded);
      const faultContext = {
        codeNames: hidesValues ? names : undefined,
        lastLocation: code.locateProbe(upgraded.lastProbe),
        workflowLocation: code.locateWorkflow(workflowType),
      };
      for (const fault of faults) {
        const finding = createFaultFinding(fault, runs, faultContext);
        findings.getOrInsert('name' in fault ? `${finding.kind} ${fault.name}` : 'run', finding);
      }
      if (findings.has('run')) break;
    }
  } while (!findings.has('run') && search.runCount < maxRunCount && search.hasDirectedRuns);
  return [...findings.values()].sort((a, b) => Number(a.kind === 'query-changed') - Number(b.kind === 'query-changed'));
}

/** The faults of one continuation: what goes wrong in it, but neither on the baseline alone nor on the build alone. */
export async function findFaults(
  { build, baseline, prefixes, context }: OpenRun,
  choices: RunChoices,
  observed?: RunObservation,
): Promise<{ faults: ContinuationFault[]; runs: ComparedRuns }> {
  const observe = async (host: ExplorableBuild, request: ObservationRequest): Promise<RunObservation> =>
    (await host.pool.run('observeRuns', context, [request]))[0] as RunObservation;
  const [plain, baselineRun] = await Promise.all([
    observed ?? observe(build, { prefix: prefixes[0], choices }),
    observe(baseline, { prefix: prefixes[1], choices }),
  ]);
  build.recordCoverage(plain.feedback);
  const quick = { upgraded: plain, baseline: baselineRun };
  if (findContinuationFaults(quick).length === 0) return { faults: [], runs: quick };

  const upgraded = await observe(build, { prefix: prefixes[0], choices, withDetail: true });
  const { events, recordedChoices = NO_CHOICES } = upgraded;
  const freshChoices = assignChoices({ ...recordedChoices, values: choices.values }, [...recordedChoices.values]);
  const fresh =
    events.length <= MAX_FRESH_EVENT_COUNT
      ? await observe(build, {
          choices: freshChoices,
          minEventLimit: Math.max(events.length, baselineRun.events.length) + EXTRA_EVENT_COUNT,
        })
      : undefined;
  const runs = { upgraded, baseline: baselineRun, fresh: fresh?.isInconclusive ? undefined : fresh };
  const faults = findContinuationFaults(runs).filter((fault) => runs.fresh || isCertainWithoutFreshRun(fault));
  if (!faults.some(({ type }) => type === 'never-finishes')) return { faults, runs };

  const retries = Array.from({ length: RETRY_COUNT }, (_, index) => ({
    prefix: prefixes[0],
    choices: { ...(index % 2 === 0 ? choices : NO_CHOICES), randomSeed: index, fillProbability: index < 2 ? 0 : 0.1 },
    minEventLimit: events.length + RETRY_EXTRA_EVENT_COUNT,
  }));
  // A generated failure or a cancellation ends almost any run, and is no way for it to finish.
  const canFinish = (await build.pool.run('observeRuns', context, retries)).some(
    (run) => hasFinished(run) && run.closing !== 'fail',
  );
  return { faults: faults.filter(({ type }) => !canFinish || type !== 'never-finishes'), runs };
}
