// A cached bundle must not be used after any of its inputs has changed.
import fs from 'node:fs';
import path from 'node:path';
import { TsconfigPathsPlugin } from 'tsconfig-paths-webpack-plugin';
import { beforeEach, expect, test } from 'vitest';
import webpack from 'webpack';
import { trackOptionInputs } from '../../../dist/harness/sdk/option-inputs.js';
import { createProject, writeFiles } from '../../project.js';
import { bundleValue, withHook } from './bundler.js';

let bundlesDirectory;
beforeEach(() => {
  process.env.REPLAY_CHECK_CACHE_DIR = createProject({ modules: null });
  bundlesDirectory = path.join(process.env.REPLAY_CHECK_CACHE_DIR, 'bundles');
});
const listEntries = () => fs.globSync(path.join(bundlesDirectory, '*'));
const listInodes = () => listEntries().map((file) => fs.statSync(file).ino);
const addPlugin = (plugin) => withHook((config) => ({ ...config, plugins: [...config.plugins, plugin] }));

/** Asserts that a second bundling gives `expected` from the cache. */
async function expectCached(root, settings, expected) {
  const inodes = listInodes();
  expect(inodes).not.toEqual([]);
  expect(await bundleValue(root, settings)).toEqual(expected);
  expect(listInodes()).toEqual(inodes);
}

test('an edit is detected: with the same size and time, in a package, in a shadowing file, in .swcrc', async () => {
  const root = createProject({
    files: {
      'src/workflows.ts': `import { local } from './local';
        import { packaged } from 'amounts';
        class Plan { step?: string; }
        export const value = [local, packaged, 'step' in new Plan()];`,
      'src/local.js': 'export const local = 1;',
      'src/node_modules/amounts/index.js': 'exports.packaged = 1;',
      'src/node_modules/amounts/package.json': '{ "name": "amounts", "version": "1.0.0" }',
    },
  });
  expect(await bundleValue(root)).toEqual([1, 1, true]);
  await expectCached(root, {}, [1, 1, true]);

  const local = path.join(root, 'src/local.js');
  const { atime, mtime } = fs.statSync(local);
  fs.writeFileSync(local, 'export const local = 2;');
  fs.utimesSync(local, atime, mtime);
  expect(await bundleValue(root)).toEqual([2, 1, true]);
  writeFiles(root, { 'src/node_modules/amounts/index.js': 'exports.packaged = 2;' });
  expect(await bundleValue(root)).toEqual([2, 2, true]);
  writeFiles(root, { 'src/local.ts': 'export const local = 3;' });
  expect(await bundleValue(root)).toEqual([3, 2, true]);
  writeFiles(root, { '.swcrc': '{ "jsc": { "transform": { "useDefineForClassFields": false } } }' });
  expect(await bundleValue(root)).toEqual([3, 2, false]);

  const sourceOverrides = { [path.join(root, 'src/local.ts')]: 'export const local = 4;' };
  expect(await bundleValue(root, { sourceOverrides })).toEqual([4, 2, false]);
  await expectCached(root, {}, [3, 2, false]);
});

test('the result of a hook that returns data is part of the key', async () => {
  const root = createProject({ files: { 'src/workflows.ts': 'export const value = DEFINED;' } });
  const define = (value) => addPlugin(new webpack.DefinePlugin({ DEFINED: value }));
  expect(await bundleValue(root, define(1))).toBe(1);
  await expectCached(root, define(1), 1);
  expect(await bundleValue(root, define(2))).toBe(2);
});

test("a bundle that the user's plugin or loader took part in is never stored", async () => {
  const root = createProject({
    files: {
      'src/workflows.ts': 'export const value = DEFINED;',
      'loader.cjs': "module.exports = (source) => source.replace('DEFINED', 5);",
      '.env': '1',
    },
  });
  const readEnv = () => fs.readFileSync(path.join(root, '.env'), 'utf8');
  const dotenv = addPlugin({ apply: (compiler) => new webpack.DefinePlugin({ DEFINED: readEnv() }).apply(compiler) });
  expect(await bundleValue(root, dotenv)).toBe(1);
  writeFiles(root, { '.env': '2' });
  expect(await bundleValue(root, dotenv)).toBe(2);
  const addLoader = withHook((config) => {
    config.module.rules.push({ test: /workflows\.ts$/, use: [path.join(root, 'loader.cjs')] });
    return config;
  });
  expect(await bundleValue(root, addLoader)).toBe(5);
  expect(listEntries()).toEqual([]);
});

test('the tsconfig that tsconfig-paths-webpack-plugin reads, and the paths that it probes, are inputs', async () => {
  const formatConfig = (...targets) => JSON.stringify({ compilerOptions: { baseUrl: '.', paths: { alias: targets } } });
  const root = createProject({
    files: {
      'src/workflows.ts': "export { value } from 'alias';",
      'worker.json': formatConfig('a', 'b'),
      'b.ts': 'export const value = "b";',
    },
  });
  const settings = {
    // Each check has a new process, and so a new record of what was read.
    get inputs() {
      return trackOptionInputs();
    },
    ...withHook((config) => {
      config.resolve.plugins = [new TsconfigPathsPlugin({ configFile: path.join(root, 'worker.json'), silent: true })];
      return config;
    }),
  };
  expect(await bundleValue(root, settings)).toBe('b');
  await expectCached(root, settings, 'b');
  writeFiles(root, { 'a.ts': 'export const value = "a";' });
  expect(await bundleValue(root, settings)).toBe('a');
  writeFiles(root, { 'worker.json': formatConfig('b') });
  expect(await bundleValue(root, settings)).toBe('b');
});

test("a hook runs beside the workflows' tsconfig.json if the project directory has none", async () => {
  const root = createProject({
    files: { 'src/tsconfig.json': '{}', 'src/workflows.ts': 'export const value = DEFINED;' },
  });
  const settings = withHook((config) => {
    config.plugins.push(new webpack.DefinePlugin({ DEFINED: JSON.stringify(process.cwd()) }));
    return config;
  });
  expect(await bundleValue(root, settings)).toBe(path.join(root, 'src'));
});

test('concurrent writers, a damaged entry and an unwritable cache do not change the result', async () => {
  const root = createProject({ files: { 'src/workflows.ts': 'export const value = 1;' } });
  expect(await Promise.all([bundleValue(root), bundleValue(root)])).toEqual([1, 1]);
  const [entry] = listEntries();
  fs.writeFileSync(entry, fs.readFileSync(entry, 'utf8').replace('const value = 1', 'const value = 7'));
  expect(await bundleValue(root)).toBe(1);
  process.env.REPLAY_CHECK_CACHE_DIR = path.join(root, 'src/workflows.ts/cache');
  expect(await bundleValue(root)).toBe(1);
});
