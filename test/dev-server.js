// A real Temporal dev server for tests and benchmarks.
import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import lockfile from 'proper-lockfile';
import { resolveDevServerExecutable } from '../dist/harness/dev-server/executable.js';
import { createServerArguments } from '../dist/harness/dev-server/settings.js';

const prefix = path.resolve(import.meta.dirname, '../node_modules/.cache/temporalio-cli');

async function installFromConda() {
  if ((await execa('micromamba', ['--version'], { reject: false })).failed) return undefined;
  const markerFile = path.join(prefix, 'installed');
  fs.mkdirSync(path.dirname(prefix), { recursive: true });
  const release = await lockfile.lock(prefix, {
    realpath: false,
    stale: 60_000,
    retries: { retries: 600, factor: 1, minTimeout: 500 },
  });
  try {
    if (!fs.existsSync(markerFile)) {
      fs.rmSync(prefix, { recursive: true, force: true });
      await execa('micromamba', ['create', '-y', '-p', prefix, '-c', 'conda-forge', 'temporalio-cli']);
      fs.writeFileSync(markerFile, '');
    }
  } finally {
    await release();
  }
  return path.join(prefix, 'bin/temporal');
}

/**
 * The Temporal CLI: REPLAY_CHECK_DEV_SERVER, else `temporal` on PATH, else conda-forge's. Undefined leaves it to the
 * SDK's download. CLI runs that start afterwards use the same one.
 */
export async function resolveDevServerPath() {
  const executablePath = resolveDevServerExecutable().path ?? (await installFromConda());
  if (executablePath) process.env.REPLAY_CHECK_DEV_SERVER = executablePath;
  return executablePath;
}

/** A `TestWorkflowEnvironment` on loopback, whose timers fire on time. Call its `teardown()` when done. */
export async function startTestServer(serverOptions = {}) {
  const [{ TestWorkflowEnvironment }] = await Promise.all([import('@temporalio/testing'), resolveDevServerPath()]);
  return TestWorkflowEnvironment.createLocal({
    server: {
      executable: resolveDevServerExecutable(),
      startupTimeout: '60s',
      log: { format: 'pretty', level: 'error' },
      ...serverOptions,
      ip: '127.0.0.1',
      extraArgs: [...createServerArguments(), ...(serverOptions.extraArgs ?? [])],
    },
  });
}
