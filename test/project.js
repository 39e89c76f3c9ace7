// Project directories outside the checkout, and the built CLI run in them as a user runs it.
import { hash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { execaNode } from 'execa';
import { afterAll, inject } from 'vitest';

export const REPOSITORY_ROOT = path.resolve(import.meta.dirname, '..');
export const CLI_PATH = path.join(REPOSITORY_ROOT, 'bin/replay-check.js');
export const getFixturePath = (...parts) => path.join(REPOSITORY_ROOT, 'fixtures', ...parts);

const privateDirectory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'replay-check-test-')));
afterAll(() => fs.rmSync(privateDirectory, { recursive: true, force: true }));
const sharedDirectory = inject('sharedDirectory') ?? path.join(privateDirectory, 'shared');

/** Selects the cache that all test files share, so that each bundle and each package install is made once per run. */
export const SHARED_CACHE_ENV = { REPLAY_CHECK_CACHE_DIR: path.join(sharedDirectory, 'cache') };

process.env.REPLAY_CHECK_CACHE_DIR = path.join(privateDirectory, 'cache');
for (const name of Object.keys(process.env)) {
  if (/^(TEMPORAL_|GITHUB_|FORCE_COLOR)/.test(name)) delete process.env[name];
}

export function writeFiles(directory, contentByName) {
  for (const [name, content] of Object.entries(contentByName)) {
    const file = path.join(directory, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
  }
}

function populateProject(parent, { from, files = {}, modules = path.join(REPOSITORY_ROOT, 'node_modules') }) {
  fs.mkdirSync(parent, { recursive: true });
  const directory = fs.mkdtempSync(path.join(parent, 'project-'));
  if (from) fs.cpSync(from, directory, { recursive: true });
  writeFiles(directory, files);
  if (modules) fs.symlinkSync(modules, path.join(directory, 'node_modules'), 'junction');
  return directory;
}

/** A new directory: a copy of `from` with `files` written over it. `modules` is linked as its node_modules, unless null. */
export function createProject(options = {}) {
  return populateProject(privateDirectory, options);
}

/**
 * Like `createProject`, but equal options give every test file the same directory, in which `runCli` uses the shared
 * cache. A check with a cached bundle costs a third of one without. Do not modify or delete its files.
 */
export function getSharedProject(options) {
  const directory = path.join(sharedDirectory, hash('sha1', JSON.stringify(options)).slice(0, 12));
  if (fs.existsSync(directory)) return directory;
  try {
    fs.renameSync(populateProject(sharedDirectory, options), directory);
  } catch (error) {
    // Another test file created it first.
    if (!fs.existsSync(directory)) throw error;
  }
  return directory;
}

/** Runs the CLI. Resolves to `{ exitCode, stdout, stderr }` whatever the exit code. */
export function runCli(cwd, args, options = {}) {
  return execaNode(CLI_PATH, args, {
    cwd,
    reject: false,
    ipc: false,
    nodeOptions: [],
    ...options,
    env: { NO_COLOR: '1', ...(cwd.startsWith(sharedDirectory) && SHARED_CACHE_ENV), ...options.env },
  });
}

/** Runs the CLI with the JSON reporter, and adds the parsed `report`. */
export async function runCliJson(cwd, args, options) {
  const run = await runCli(cwd, [...args, '--reporter', 'json'], options);
  if (!run.stdout) throw new Error(`No report (exit ${run.exitCode}): ${run.stderr}`);
  return { ...run, report: JSON.parse(run.stdout) };
}
