// Small projects with real lockfiles and repositories, and the package managers that install them.
import { hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { execa, execaNode } from 'execa';
import lockfile from 'proper-lockfile';
import { prepareBuild } from '../../../dist/harness/build/prepare.js';
import { EventStream } from '../../../dist/harness/events.js';
import { createProject, REPOSITORY_ROOT, writeFiles } from '../../project.js';

const PROGRAMS = {
  pnpm: ['pnpm@10.34.11', 'pnpm/bin/pnpm.cjs'],
  yarn: ['yarn@1.22.22', 'yarn/bin/yarn.js'],
  npm12: ['npm@12.2.3', 'npm/bin/npm-cli.js'],
  bun: [`@oven/bun-${process.platform}-${process.arch.replace('arm64', 'aarch64')}@1.5.0`],
  berry: ['@yarnpkg/cli-dist@4.19.0', '@yarnpkg/cli-dist/bin/yarn.js'],
};

export const toJson = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** Installs the package managers once for each set of versions, under the repository's node_modules. */
async function getManagerDirectory() {
  const specs = Object.values(PROGRAMS).map(([spec]) => spec);
  const directory = path.join(REPOSITORY_ROOT, 'node_modules/.cache/test-managers', hash('sha1', specs.join()));
  fs.mkdirSync(directory, { recursive: true });
  const release = await lockfile.lock(directory, {
    retries: { retries: 280, factor: 1, minTimeout: 1000 },
    stale: 60_000,
  });
  try {
    if (fs.existsSync(path.join(directory, 'complete'))) return directory;
    await execa('npm', ['install', '--prefix=.', '--ignore-scripts', '--no-bin-links', '--no-audit', ...specs], {
      cwd: directory,
    });
    const formatExec = (name) => `exec node "${path.join(directory, 'node_modules', PROGRAMS[name][1])}" "$@"`;
    const scripts = {
      'bin/pnpm': formatExec('pnpm'),
      'bin/yarn': `if [ -f .yarnrc.yml ]; then ${formatExec('berry')}; fi\n${formatExec('yarn')}`,
      'bin/bun': `exec "${path.join(directory, 'node_modules', PROGRAMS.bun[0].replace(/@[\d.]+$/, ''), 'bin/bun')}" "$@"`,
      'npm12/npm': formatExec('npm12'),
      'npm12/npx': formatExec('npm12').replace('npm-cli', 'npx-cli'),
    };
    for (const [name, script] of Object.entries(scripts)) {
      writeFiles(directory, { [name]: `#!/bin/sh\n${script}\n` });
      fs.chmodSync(path.join(directory, name), 0o755);
    }
    writeFiles(directory, { complete: '' });
    return directory;
  } finally {
    await release();
  }
}

/**
 * Puts pnpm, yarn and bun on PATH. As with corepack, `yarn` is Yarn 4 in a directory that has a .yarnrc.yml.
 * `npm12Path` is a PATH on which npm is version 12.
 */
export async function installManagers() {
  const directory = await getManagerDirectory();
  const { stdout: registry } = await execa('npm', ['config', 'get', 'registry'], { cwd: REPOSITORY_ROOT });
  Object.assign(process.env, {
    PATH: path.join(directory, 'bin') + path.delimiter + process.env.PATH,
    npm_config_registry: registry,
    NPM_CONFIG_REGISTRY: registry,
    npm_config_prefer_offline: 'true',
    npm_config_update_notifier: 'false',
    YARN_NPM_REGISTRY_SERVER: registry.replace(/\/$/, ''),
    YARN_ENABLE_TELEMETRY: '0',
    YARN_ENABLE_IMMUTABLE_INSTALLS: '0',
    YARN_ENABLE_HARDENED_MODE: '0',
  });
  return { registry, npm12Path: path.join(directory, 'npm12') + path.delimiter + process.env.PATH };
}

export async function runGit(cwd, ...args) {
  const settings = [
    'user.name=Test',
    'user.email=test@example.com',
    'commit.gpgsign=false',
    'protocol.file.allow=always',
  ];
  return (await execa('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], { cwd })).stdout;
}

export async function commitFiles(directory, files = {}) {
  writeFiles(directory, files);
  await runGit(directory, 'add', '--all');
  await runGit(directory, 'commit', '--quiet', '--message=Change');
  return runGit(directory, 'rev-parse', 'HEAD');
}

/** A directory whose name has a space and an accent. */
export function createDirectory(files) {
  const directory = path.join(createProject({ modules: null }), 'mon café');
  fs.mkdirSync(directory);
  writeFiles(directory, files);
  return directory;
}

/** A repository with one commit of `files` and of what `command` writes. */
export async function createRepository(files, command) {
  const directory = createDirectory({ '.gitignore': 'node_modules\n.pnp.*\n.yarn\ngenerated*\n', ...files });
  await runGit(directory, 'init', '--quiet', '--initial-branch=main');
  if (command) await execa(command, { cwd: directory, shell: true });
  await commitFiles(directory);
  return directory;
}

/** Prepares a build of `workflows.js`, and adds the slow `steps` that it reported. */
export async function prepareTestBuild(directory, spec, signal) {
  const events = new EventStream();
  const steps = [];
  events.subscribe('activity', ({ message }) => steps.push(message));
  return {
    ...(await prepareBuild({ name: 'b', workflows: 'workflows.js', ...spec }, directory, { events, signal })),
    steps,
  };
}

/** What a build's CommonJS workflows file exports, loaded by a new Node process. */
export async function loadExports(build) {
  const { stdout } = await execa(process.execPath, ['-p', 'JSON.stringify(require(process.argv[1]))', build.workflows]);
  return JSON.parse(stdout);
}

/** Every file under a directory, .git included, with its size and the time of its last change. */
export function snapshotFiles(directory) {
  return fs.readdirSync(directory, { withFileTypes: true }).flatMap((item) => {
    const file = path.join(directory, item.name);
    if (item.isDirectory()) return [file, ...snapshotFiles(file)];
    const { size, mtimeMs } = fs.lstatSync(file);
    return `${file} ${size} ${mtimeMs}`;
  });
}

/** Prepares a build in a process of its own, which prints the build and its steps. */
export function prepareInSubprocess(directory, spec, options = {}) {
  const script = path.join(import.meta.dirname, 'prepare-build.js');
  return execaNode(script, [directory, JSON.stringify(spec)], { reject: false, ipc: false, ...options });
}
