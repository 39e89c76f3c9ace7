import type { BuildSpec } from '../../core/build.js';
import type { Result } from '../../core/check/report.js';
import { adviseOnOwnHistory } from '../../core/findings/patch-advice.js';
import type { GoldenEntry } from '../../core/golden/manifest.js';
import type { RecordedHistoryReport } from '../../core/golden/report.js';
import type { HistorySource } from '../../core/history/history.js';
import { Checker, type CheckerOptions } from '../check/checker.js';
import type { Project } from '../project/project.js';
import type { GoldenHistoryStore } from './golden-history-store.js';
import type { RecordedHistory } from './recorded-history.js';

/** A time zone with another date for half of the day, and a locale that formats numbers and dates differently. */
function createAlternateLocaleEnv(): Record<string, string> {
  const { timeZone, locale } = Intl.DateTimeFormat().resolvedOptions();
  const isFarEast = new Date().getTimezoneOffset() < -360 || timeZone === 'Pacific/Chatham';
  const otherLocale = locale.startsWith('en') ? 'de_DE.UTF-8' : 'en_US.UTF-8';
  return { TZ: isFarEast ? 'America/St_Johns' : 'Pacific/Chatham', LANG: otherLocale, LC_ALL: otherLocale };
}

/** A checker of `specs` that ignores the config's `expect` and emits no events. */
export function openPlainChecker(
  project: Project,
  specs: readonly BuildSpec[],
  { baseline, ...options }: CheckerOptions & { readonly baseline?: string },
): Promise<Checker> {
  const planned = specs.map((spec) => ({ spec, role: spec.name === baseline ? 'baseline' : 'checked' }) as const);
  return Checker.open({ ...project, config: { ...project.config, expect: undefined } }, planned, {
    ...options,
    events: undefined,
  });
}

const isClean = ({ status }: Result): boolean => status === 'pass' || status === 'unchecked';

const serializeDrift = ({ status, findings }: Result): string =>
  JSON.stringify([status, findings.map(({ kind, differences }) => [kind, differences?.map(({ path }) => path)])]);

export interface RecordingVerification {
  /** The recording's replay result, unless it passes. */
  readonly replay: RecordedHistoryReport['replay'];
  readonly equivalentGolden: GoldenEntry | undefined;
}

/** Replays new recordings and existing goldens on one build. */
export class RecordingVerifier {
  readonly #localChecker: Checker;
  readonly #alternateLocaleChecker: Checker;

  static async open(project: Project, spec: BuildSpec, options: CheckerOptions): Promise<RecordingVerifier> {
    const openChecker = (env?: Record<string, string>): Promise<Checker> =>
      openPlainChecker(project, [spec], { ...options, concurrency: 1, env });
    return new RecordingVerifier(await openChecker(), await openChecker(createAlternateLocaleEnv()));
  }

  private constructor(localChecker: Checker, alternateLocaleChecker: Checker) {
    this.#localChecker = localChecker;
    this.#alternateLocaleChecker = alternateLocaleChecker;
  }

  async verify(history: RecordedHistory, store: GoldenHistoryStore): Promise<RecordingVerification> {
    const source = history.toSource(history.baseName);
    const [local, alternate] = await Promise.all([
      replayHistory(this.#localChecker, source),
      replayHistory(this.#alternateLocaleChecker, source),
    ]);
    const elsewhere = alternate.exit > local.exit || (isClean(local) && !isClean(alternate));
    const worst = elsewhere ? alternate : local;
    const replay = isClean(worst)
      ? undefined
      : { ...worst, findings: worst.findings.map(adviseOnOwnHistory), elsewhere };

    const equivalentGolden = await store.findEquivalentGolden(history, async (golden) => {
      const goldenResult = await replayHistory(this.#localChecker, golden);
      // A new recording that differs from its replay at the same paths is no better than the golden.
      return isClean(goldenResult) || serializeDrift(goldenResult) === serializeDrift(worst);
    });
    return { replay, equivalentGolden };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.#localChecker.close(), this.#alternateLocaleChecker.close()]);
  }
}

async function replayHistory(checker: Checker, source: HistorySource): Promise<Result> {
  const [checked] = await checker.check(source);
  checker.assertBuildsUsable();
  return checked?.result as Result;
}
