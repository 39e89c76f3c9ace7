import { accessSync, constants, statSync } from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';

export const INSTALL_ADVICE =
  'Install the Temporal CLI (brew install temporal, or see https://docs.temporal.io/cli) so that `temporal` is on PATH, or give its path in REPLAY_CHECK_DEV_SERVER or in the config\'s "devServer.path".';

/** The `executable` option of the SDK's `TestWorkflowEnvironment`. */
export type DevServerExecutable =
  { readonly type: 'existing-path'; readonly path: string } | { readonly type: 'cached-download' };

function isExecutableFile(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** REPLAY_CHECK_DEV_SERVER, else the configured path, else `temporal` on PATH, else the SDK's download. */
export function resolveDevServerExecutable(
  configured?: string,
  env: NodeJS.ProcessEnv = process.env,
): DevServerExecutable {
  const explicitPath = env.REPLAY_CHECK_DEV_SERVER || configured;
  if (explicitPath && !isExecutableFile(explicitPath)) {
    const setting = env.REPLAY_CHECK_DEV_SERVER ? 'REPLAY_CHECK_DEV_SERVER' : 'devServer.path';
    throw new ReplayCheckError('no-dev-server', `${setting} names ${explicitPath}, which is not an executable file.`, {
      next: INSTALL_ADVICE,
    });
  }
  const name = process.platform === 'win32' ? 'temporal.exe' : 'temporal';
  const directories = (env.PATH ?? '').split(path.delimiter).filter(Boolean);
  const found = explicitPath || directories.map((directory) => path.join(directory, name)).find(isExecutableFile);
  return found ? { type: 'existing-path', path: path.resolve(found) } : { type: 'cached-download' };
}
