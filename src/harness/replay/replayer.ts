import type { Build } from '../../core/build.js';
import { createFailedAnalysis, extractRunMetadata, UNKNOWN_RUN } from '../../core/check/history-analysis.js';
import type { Problem } from '../../core/error.js';
import type { HistorySource } from '../../core/history/history.js';
import { planReplay } from '../../core/history/replay-plan.js';
import { SourceMap } from '../sdk/source-map.js';
import { BuildPool, type BuildPoolOptions } from './build-pool.js';
import { createCrashFinding } from './crash-finding.js';
import type { CapturedAnalysis } from './history-analyzer.js';
import type { AnalyzeOptions, ReplaySettings } from './replay-settings.js';

/** An analysis, with the source of its one history. */
export interface AnalyzedHistory {
  readonly source: HistorySource;
  readonly analysis: CapturedAnalysis;
}

/** Replays histories on one build. Each history gets an analysis, whatever fails. Close it when done. */
export class Replayer {
  readonly build: Build;
  readonly pool: BuildPool;
  /** The workflow types that the build exports; empty until a replay has loaded them. */
  workflowTypes: readonly string[] = [];

  constructor(build: Build, settings: ReplaySettings | Promise<ReplaySettings>, options: BuildPoolOptions) {
    this.build = build;
    this.pool = new BuildPool(build, settings, options);
  }

  /** Why the build can't run, once that is known. */
  get problem(): Problem | undefined {
    return this.pool.problem;
  }

  /** The workflow types that the build exports. Rejects if the build can't run. */
  async listWorkflowTypes(): Promise<readonly string[]> {
    if (this.workflowTypes.length === 0) this.workflowTypes = await this.pool.run('listWorkflowTypes');
    return this.workflowTypes;
  }

  /** One entry for each history in the source. */
  async analyzeSource(source: HistorySource, options: AnalyzeOptions = {}): Promise<AnalyzedHistory[]> {
    try {
      const response = await this.pool.run('analyze', source, options);
      if (response.type === 'several') {
        const parts = response.parts.map((part) =>
          'findings' in part ? [{ source, analysis: part }] : this.analyzeSource(part, options),
        );
        return (await Promise.all(parts)).flat();
      }
      this.workflowTypes = response.workflowTypes ?? this.workflowTypes;
      return [{ source, analysis: response.analysis }];
    } catch (error) {
      if (this.problem) {
        return [{ source, analysis: createFailedAnalysis(UNKNOWN_RUN, 'build-problem', this.problem) }];
      }
      const { isProblem, readSource } = await import('../history/read.js');
      const [history] = readSource(source);
      const finding = createCrashFinding(error, new SourceMap((await this.pool.bundled).bundle, this.build.root));
      const metadata = history &&
        !isProblem(history) && { ...extractRunMetadata(history), ...(planReplay(history).stuck && { stuck: true }) };
      return [{ source, analysis: { ...(metadata || UNKNOWN_RUN), findings: [finding] } }];
    }
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
