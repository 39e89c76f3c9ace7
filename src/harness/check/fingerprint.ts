import { hash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Project } from '../project/project.js';
import { removeInstallPaths } from '../static-analysis/install-paths.js';
import type { Checker } from './checker.js';

const TOOL_DIRECTORY = fileURLToPath(new URL('../../', import.meta.url));

/** The parts of a fingerprint, in order. */
const FINGERPRINT_PARTS = [
  'version of replay-check',
  'namespace',
  'builds',
  'worker options',
  'config, codec or --no-continue',
] as const;

export function computeDigest(value: unknown): string {
  return hash('sha256', JSON.stringify(value)).slice(0, 12);
}

/** The bundle's modules in a stable order, then the rest of its code, without the paths at which packages are installed. */
async function normalizeBundle(code: string): Promise<string[]> {
  const { listBundleModules } = await import('../static-analysis/bundle-modules.js');
  const modules = listBundleModules(code);
  // Webpack's comments repeat the paths.
  const removePaths = (text: string): string => removeInstallPaths(text.replace(/\/\*![\s\S]*?\*\//g, ''));
  const entryPoint = code.slice(modules.at(-1)?.end ?? 0);
  return [...modules.map(({ start, end }) => removePaths(code.slice(start, end))).sort(), removePaths(entryPoint)];
}

/** The texts of the user's modules. Which packages get loaded depends on whether the bundle was cached. */
function readUserModules(files: readonly string[]): string[] {
  return files
    .filter((file) => !/[\\/]node_modules[\\/]/.test(file) && !file.startsWith(TOOL_DIRECTORY) && existsSync(file))
    .map((file) => readFileSync(file, 'utf8').replaceAll('\r\n', '\n'))
    .sort();
}

export interface FingerprintSettings {
  readonly namespace?: string;
  readonly hasRemoteCodec?: boolean;
  readonly continuation?: boolean | undefined;
}

/** Everything that a result depends on, besides the history. Rejects if a build can't run. */
export async function computeFingerprint(
  { config }: Project,
  checker: Checker,
  { namespace = '', hasRemoteCodec = false, continuation = true }: FingerprintSettings,
): Promise<string> {
  const { version } = JSON.parse(readFileSync(new URL('../../../package.json', import.meta.url), 'utf8'));
  const builds = await Promise.all(
    checker.builds.map(async ({ name, spec: { ungate, declinePatches, deprecate }, replayer }) => {
      const { bundle, contents, optionFiles = [] } = (await replayer?.pool.bundled) ?? {};
      return {
        code: [name, contents?.sdk, ungate, declinePatches, deprecate, await normalizeBundle(bundle?.code ?? '')],
        options: [contents?.plugins, readUserModules(optionFiles)],
      };
    }),
  );
  return [
    version,
    namespace,
    builds.map(({ code }) => code),
    builds.map(({ options }) => options),
    [config.ignore, config.control, config.explore, hasRemoteCodec, continuation],
  ]
    .map(computeDigest)
    .join('-');
}

export function listDifferingParts(expectedFingerprint: string, actualFingerprint: string): string[] {
  const [a, b] = [expectedFingerprint.split('-'), actualFingerprint.split('-')];
  return FINGERPRINT_PARTS.filter((_, index) => a[index] !== b[index]);
}
