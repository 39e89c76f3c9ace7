// Copies the built package into a project as an install would. Vitest treats a link as source code, and is slower for it.
import fs from 'node:fs';
import path from 'node:path';

const REPOSITORY_ROOT = path.resolve(import.meta.dirname, '../../..');
export const VITEST_PATH = path.join(REPOSITORY_ROOT, 'node_modules/vitest/vitest.mjs');

/** Creates `directory/app`, a project that has replay-check installed. Every other package is the checkout's. */
export function createInstalledApp(directory) {
  const app = path.join(directory, 'app');
  fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(directory, 'node_modules'), 'junction');
  for (const name of ['package.json', 'dist'])
    fs.cpSync(path.join(REPOSITORY_ROOT, name), path.join(app, 'node_modules/replay-check', name), { recursive: true });
  return app;
}
