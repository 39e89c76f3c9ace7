// Runs once per test project: finds or installs the dev server, and creates the directory that test files share.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { resolveDevServerPath } from './dev-server.js';

export async function setup(project) {
  await resolveDevServerPath();
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'replay-check-shared-')));
  project.provide('sharedDirectory', directory);
  return () => fs.rmSync(directory, { recursive: true, force: true });
}
