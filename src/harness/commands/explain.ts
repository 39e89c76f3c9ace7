import { createAgentTranscript } from '../../core/agents/model-results.js';
import { extractRunMetadata, type HistoryAnalysis } from '../../core/check/history-analysis.js';
import { ReplayCheckError } from '../../core/error.js';
import { buildExplanation } from '../../core/findings/explanation.js';
import type { ExitCode, Status } from '../../core/status.js';
import { extractRecordedSteps } from '../../core/steps/recorded-steps.js';
import { Checker, type CheckerOptions } from '../check/checker.js';
import { isProblem, readSource } from '../history/read.js';
import { findFileSet } from '../input/file-input.js';
import type { InputOptions } from '../input/history-input.js';
import { loadProject, type ProjectOptions, planBuilds } from '../project/project.js';

export interface ExplainOptions
  extends ProjectOptions,
    Pick<InputOptions, 'fileSet'>,
    Pick<CheckerOptions, 'signal' | 'events' | 'showPayloads' | 'inspect'> {
  /** Show the history alone, even if the project has a build. */
  readonly alone?: boolean | undefined;
}

/** A history's timeline, alone or beside one build. */
export interface Explained extends HistoryAnalysis {
  readonly history: string;
  readonly build?: string;
  readonly status?: Status;
  readonly exit: ExitCode;
}

/** Explains each history in `file`, beside each selected build, or else beside the first build that is not the baseline. */
export async function explainFile(file: string, options: ExplainOptions): Promise<Explained[]> {
  const project = await loadProject(options);
  const fileSet = options.fileSet ?? (await findFileSet(project, { paths: [file] }));
  const { workflows, bundle, workerOptions, builds } = project.config;
  const hasBuild = !options.alone && Boolean(workflows ?? bundle ?? workerOptions ?? builds ?? options.builds);
  const [source, secondSource] = fileSet.sources;
  if (!source || secondSource)
    throw new ReplayCheckError(
      'bad-flag',
      `explain takes one file, but ${file} matches ${source ? 'several' : 'none'}.`,
    );

  if (!hasBuild) {
    if (options.inspect)
      throw new ReplayCheckError('bad-flag', '--inspect needs a build.', {
        next: 'Pass the workflows file with --workflows.',
      });
    return readSource(source).map((history) => {
      if (isProblem(history)) throw new ReplayCheckError(history.code, `${source.name}: ${history.message}`, history);
      const recording = extractRecordedSteps(history);
      return {
        history: source.name,
        ...extractRunMetadata(history),
        findings: [],
        exit: 0,
        explanation: buildExplanation(history, recording, {
          showValues: true,
          agentTranscript: createAgentTranscript(history, recording, true),
        }),
      };
    });
  }

  const allBuilds = planBuilds(project, { ...options, against: options.against ?? false });
  const planned =
    options.builds?.length || options.against
      ? allBuilds
      : [allBuilds.find(({ spec }) => spec.name !== project.config.baseline) ?? allBuilds].flat();
  await using checker = await Checker.open(project, planned, { ...options, concurrency: 1 });
  const checked = await checker.check(source, { detail: true });
  return checked.map(({ analysis, result }) => ({ ...analysis, ...result }));
}
