// Programs that the tests of the reporters need: named in an environment variable, on PATH, or else installed.
import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import lockfile from 'proper-lockfile';

const INSTALL_DIRECTORY = path.resolve(import.meta.dirname, '../../../node_modules/.cache/test-programs');

const PROGRAMS = {
  chromium: {
    variable: 'CHROMIUM_PATH',
    names: [
      'chromium',
      'chromium-browser',
      'google-chrome',
      '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
    ],
    apt: ['chromium', 'fonts-dejavu-core'],
  },
  actionlint: { variable: 'ACTIONLINT_PATH', names: ['actionlint'], conda: ['actionlint', 'shellcheck'] },
  'cmark-gfm': { variable: 'CMARK_GFM_PATH', names: ['cmark-gfm'], apt: ['cmark-gfm'] },
  'git-lfs': { variable: 'GIT_LFS_PATH', names: ['git-lfs'], apt: ['git-lfs'] },
};

function findProgram(name) {
  const directories = [...process.env.PATH.split(path.delimiter), path.join(INSTALL_DIRECTORY, name, 'bin')];
  return PROGRAMS[name].names
    .flatMap((fileName) => directories.map((directory) => path.resolve(directory, fileName)))
    .find((file) => fs.existsSync(file));
}

async function installProgram(name) {
  const { apt, conda } = PROGRAMS[name];
  if (conda)
    return execa('micromamba', [
      'create',
      '-y',
      '-q',
      '-p',
      path.join(INSTALL_DIRECTORY, name),
      '-c',
      'conda-forge',
      ...conda,
    ]);
  if (process.getuid?.() !== 0) throw new Error('only root can run apt-get');
  const aptGet = (...args) =>
    execa('apt-get', ['-q', '-o', 'DPkg::Lock::Timeout=200', ...args], { env: { DEBIAN_FRONTEND: 'noninteractive' } });
  await aptGet('update');
  await aptGet('install', '-y', '--no-install-recommends', ...apt);
}

/** The path of a program. One that can't be installed fails the test. */
export async function getProgramPath(name) {
  const { variable } = PROGRAMS[name];
  const knownPath = process.env[variable] || findProgram(name);
  if (knownPath) return knownPath;
  fs.mkdirSync(INSTALL_DIRECTORY, { recursive: true });
  // Test files run concurrently, and two runs of apt-get can't.
  const release = await lockfile.lock(INSTALL_DIRECTORY, {
    retries: { retries: 280, factor: 1, minTimeout: 1000 },
    stale: 60_000,
  });
  try {
    if (!findProgram(name)) await installProgram(name);
    return findProgram(name);
  } catch (cause) {
    throw new Error(`${name} is missing, and could not be installed. Put it on PATH, or set ${variable}.`, { cause });
  } finally {
    await release();
  }
}
