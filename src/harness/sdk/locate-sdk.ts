import { existsSync, readFileSync, realpathSync } from 'node:fs';
import path from 'node:path';
import type { Build } from '../../core/build.js';
import { ReplayCheckError } from '../../core/error.js';
import { listAncestors } from '../paths.js';

const WORKER_PACKAGE = '@temporalio/worker';
const WORKFLOW_PACKAGE = '@temporalio/workflow';
export const MIN_SDK_VERSION = '1.12.1';

/** An installed `@temporalio/worker`. */
export interface SdkLocation {
  readonly directory: string;
  readonly version: string;
  /** The project has no SDK package at all, so this is the one that is installed with the tool. */
  readonly isFallback: boolean;
}

export function readPackageJson(directory: string): Record<string, unknown> | undefined {
  const file = path.join(directory, 'package.json');
  if (!existsSync(file)) return undefined;
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (cause) {
    throw new ReplayCheckError('bad-package-json', `${file} is not valid JSON.`, { cause });
  }
}

/** Returns the real directory of the package `name` as Node resolves it from `from`, ignoring NODE_PATH and global directories. */
export function findPackage(name: string, from: string): string | undefined {
  for (const directory of listAncestors(from)) {
    const candidate = path.join(directory, 'node_modules', name);
    if (existsSync(path.join(candidate, 'package.json'))) return realpathSync(candidate);
  }
  return undefined;
}

export function isVersionAtLeast(version: string, minimum: string): boolean {
  return version.localeCompare(minimum, 'en', { numeric: true }) >= 0;
}

function createSdkLocation(directory: string, isFallback: boolean): SdkLocation {
  const version = String(readPackageJson(directory)?.version);
  if (isVersionAtLeast(version, MIN_SDK_VERSION)) return { directory, version, isFallback };
  throw new ReplayCheckError(
    'sdk-too-old',
    `${WORKER_PACKAGE} ${version} is older than ${MIN_SDK_VERSION}, the oldest supported.`,
    {
      next: `Upgrade it, or try the upgrade first: --package ${WORKER_PACKAGE}@${MIN_SDK_VERSION}`,
    },
  );
}

/** Returns the SDK that is installed with the tool, as its peer dependency. */
export function locateToolSdk(): SdkLocation {
  const directory = findPackage(WORKER_PACKAGE, import.meta.dirname);
  if (directory) return createSdkLocation(directory, true);
  throw new ReplayCheckError('sdk-not-installed', `${WORKER_PACKAGE} is not installed.`, {
    next: `Run: npm install ${WORKER_PACKAGE}`,
  });
}

/** Returns the SDK that a build runs on: the one that resolves from its workflows file. */
export function locateSdk(build: Build): SdkLocation {
  const code = build.bundle ?? build.workflows;
  // From `x/workflows.ts` the first candidate, `x/workflows.ts/node_modules`, does not exist.
  const from = code ? realpathSync(code) : build.root;
  const directory = findPackage(WORKER_PACKAGE, from);
  if (directory) return createSdkLocation(directory, false);

  // In a pnpm workspace, a package of workflows depends on @temporalio/workflow alone, and another on the worker.
  const workflowDirectory = findPackage(WORKFLOW_PACKAGE, from);
  const workflowVersion = workflowDirectory && readPackageJson(workflowDirectory)?.version;
  const matchingDirectory = [workflowDirectory, build.workerOptions, build.root, import.meta.dirname]
    .map((start) => start && findPackage(WORKER_PACKAGE, start))
    .find((candidate) => workflowVersion && candidate && readPackageJson(candidate)?.version === workflowVersion);
  if (matchingDirectory) return createSdkLocation(matchingDirectory, false);

  const fields = ['dependencies', 'devDependencies', 'peerDependencies', 'optionalDependencies'];
  for (const projectDirectory of listAncestors(from)) {
    const packageJson = readPackageJson(projectDirectory);
    const declared = fields.flatMap((field) => Object.keys(packageJson?.[field] ?? {}));
    if (declared.includes(WORKER_PACKAGE) || (declared.includes(WORKFLOW_PACKAGE) && !workflowDirectory)) {
      const file = path.relative(build.root, path.join(projectDirectory, 'package.json'));
      throw new ReplayCheckError('sdk-not-installed', `${file} declares the Temporal SDK, but it is not installed.`, {
        next: "Install the project's packages (npm ci, pnpm install or yarn install) into node_modules, and run again.",
      });
    }
  }
  if (workflowVersion) throw createSdkMismatchError(String(workflowVersion));
  return locateToolSdk();
}

/** A worker of another version has another core and other SDK flags, so its verdict would not be the build's. */
export function createSdkMismatchError(workflowVersion: string): ReplayCheckError {
  return new ReplayCheckError(
    'sdk-version-mismatch',
    `The workflows use ${WORKFLOW_PACKAGE} ${workflowVersion}, and no ${WORKER_PACKAGE} of that version resolves from them.`,
    { next: `Add ${WORKER_PACKAGE}@${workflowVersion} to the devDependencies of the package that has the workflows.` },
  );
}
