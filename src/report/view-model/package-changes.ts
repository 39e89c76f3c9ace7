import type { BuildReport, Report, Result } from '../../core/check/report.js';

export interface PackageChange {
  readonly name: string;
  /** Versions, or "absent". */
  readonly passing: string;
  readonly failing: string;
}

export interface PackageChanges {
  /** The build that passes. */
  readonly against: string;
  readonly changes: readonly PackageChange[];
}

/** The packages in which the build of a failure differs from the most similar of `passingBuilds`. */
export function comparePackages(
  report: Report,
  { build, worker, status }: Pick<Result, 'build' | 'worker' | 'status'>,
  passingBuilds: readonly string[],
): PackageChanges | undefined {
  const builds = report.workers?.find(({ name }) => name === worker)?.builds ?? report.builds;
  const failingBuild = builds.find(({ name }) => name === build);
  if (!failingBuild || status === 'pass' || status === 'error') return undefined;
  const failingVersions = getPackageVersions(failingBuild);
  const [mostSimilar] = builds
    .filter(({ name }) => passingBuilds.includes(name))
    .map((passingBuild) => {
      const passingVersions = getPackageVersions(passingBuild);
      const changes = [...new Set([...passingVersions.keys(), ...failingVersions.keys()])]
        .sort()
        .map((name) => ({
          name,
          passing: passingVersions.get(name) ?? 'absent',
          failing: failingVersions.get(name) ?? 'absent',
        }))
        .filter(({ passing, failing }) => passing !== failing);
      return { against: passingBuild.name, changes };
    })
    .sort((a, b) => a.changes.length - b.changes.length);
  return mostSimilar?.changes.length ? mostSimilar : undefined;
}

function getPackageVersions({ sdk, packages }: BuildReport): Map<string, string> {
  return new Map([
    ['@temporalio/worker', sdk],
    ...Object.entries(packages).map(([name, versions]): [string, string] => [name, versions.join(', ')]),
  ]);
}
