import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import semver from 'semver';
import { ReplayCheckError } from '../../core/error.js';
import { compareText } from '../../core/text.js';
import type { OperationOptions } from '../events.js';
import { isFile } from '../paths.js';
import { isTarball, type PackageVersions } from '../workspace.js';
import { redactCredentials } from './credentials.js';

/** A package override, in a form that always means the same files. */
export interface ExactPackage {
  readonly name: string;
  /** A version, or `file:` and the absolute path of a tarball. */
  readonly version: string;
  /** The hash of a tarball. */
  readonly content?: string;
}

const PACKAGE_NAME_PATTERN = /^(@\w[\w.~-]*\/)?\w[\w.~-]*$/;
/** These are released together, and only work together. */
const SDK_PACKAGES = ['activity', 'client', 'common', 'core-bridge', 'proto', 'testing', 'worker', 'workflow'].map(
  (name) => `@temporalio/${name}`,
);

/** Resolves each range or tag in the registry on every run, so that `latest` never goes stale in the cache. */
export function resolveExactPackages(
  packages: Readonly<PackageVersions>,
  project: string,
  operation: OperationOptions,
): Promise<ExactPackage[]> {
  const sorted = Object.entries(packages).sort(([a], [b]) => compareText(a, b));
  return Promise.all(
    sorted.map(async ([name, specifier]) => {
      const tarball = isTarball(specifier) && path.resolve(project, specifier.replace(/^file:/, ''));
      if (
        !PACKAGE_NAME_PATTERN.test(name) ||
        !(tarball || (specifier && (semver.validRange(specifier) || /^\w[\w.-]*$/.test(specifier))))
      ) {
        throw new ReplayCheckError(
          'bad-package',
          redactCredentials(`${name}@${specifier} is not a valid package override.`),
          {
            next: 'Give a package name with a version, a range, a tag, or the path of a tarball from `npm pack`.',
          },
        );
      }
      if (tarball && !isFile(tarball)) {
        throw new ReplayCheckError(
          'bad-package',
          redactCredentials(`The tarball ${specifier} for ${name} does not exist.`),
          {
            next: `Its path is relative to ${project}.`,
          },
        );
      }
      if (tarball) {
        return {
          name,
          version: `file:${tarball}`,
          content: hash('sha256', readFileSync(tarball)),
        };
      }
      const exact = semver.valid(specifier);
      if (exact) return { name, version: exact };
      const [version] = semver.rsort(
        await queryRegistry<string>(`${name}@${specifier}`, 'version', project, operation),
      );
      if (version === undefined) throw createPackageNotFoundError(`${name}@${specifier}`, '');
      return { name, version };
    }),
  );
}

/**
 * The versions to force: the requested ones, and every other Temporal package at the same SDK version. A mix of them
 * fails on import or puts two runtimes in a bundle. `mentioned` is text that names the project's packages.
 */
export async function alignSdkVersions(
  packages: readonly ExactPackage[],
  mentioned: string,
  cwd: string,
  operation: OperationOptions,
): Promise<PackageVersions> {
  const requested = Object.fromEntries(packages.map(({ name, version }) => [name, version]));
  const temporal = packages.filter(({ name, content }) => name.startsWith('@temporalio/') && !content);
  const core = temporal.filter(({ name }) => SDK_PACKAGES.includes(name));
  const implied = await Promise.all(
    (core.length > 0 ? core : temporal).map(async ({ name, version }) => {
      if (SDK_PACKAGES.includes(name)) return [version];
      const [pins] = await queryRegistry<PackageVersions>(`${name}@${version}`, 'dependencies', cwd, operation);
      return SDK_PACKAGES.flatMap((sdkPackage) => semver.valid(pins?.[sdkPackage]) ?? []);
    }),
  );
  const [sdk, other] = new Set(implied.flat());
  if (sdk === undefined) return requested;
  if (other !== undefined) {
    throw new ReplayCheckError('mixed-sdk', `The package overrides of one build need both SDK ${sdk} and ${other}.`, {
      next: 'Name one version of @temporalio/worker. The other Temporal packages follow it.',
    });
  }

  // Plugins and extras skip some releases. One that skipped this release keeps its version, and runs on this SDK.
  const extras = [...new Set(mentioned.match(/@temporalio\/[a-z\d-]+/g))].filter(
    (name) => !SDK_PACKAGES.includes(name) && !requested[name],
  );
  const released = await Promise.all(
    extras.map(async (name) =>
      (await queryRegistry<string>(name, 'versions', cwd, operation)).includes(sdk) ? [name] : [],
    ),
  );
  return { ...Object.fromEntries([...SDK_PACKAGES, ...released.flat()].map((name) => [name, sdk])), ...requested };
}

/** The values of `field` in the matching versions. npm 12 always prints an array; older versions unwrap one value. */
async function queryRegistry<T>(
  packageSpec: string,
  field: string,
  cwd: string,
  { signal }: OperationOptions,
): Promise<T[]> {
  const { runProgram } = await import('./command.js');
  const { failed, stdout, output } = await runProgram(['npm', 'view', packageSpec, field, '--json'], {
    cwd,
    capturesStdout: true,
    signal,
  });
  if (failed) throw createPackageNotFoundError(packageSpec, `\n${output}`);
  return stdout ? [JSON.parse(stdout)].flat(2) : [];
}

function createPackageNotFoundError(packageSpec: string, details: string): ReplayCheckError {
  return new ReplayCheckError('package-not-found', `Can't find ${packageSpec} in the registry.${details}`, {
    next: `See its versions with: npm view ${packageSpec.replace(/(?<=.)@.*/, '')} versions`,
  });
}
