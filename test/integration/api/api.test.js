import fs from 'node:fs';
import path from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { execaNode } from 'execa';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { check, EventStream, explain, ReplayCheckError, readHistories, render } from '../../../dist/index.js';
import { resolveDevServerPath } from '../../dev-server.js';
import {
  createProject,
  getFixturePath,
  getSharedProject,
  REPOSITORY_ROOT,
  runCliJson,
  SHARED_CACHE_ENV,
  writeFiles,
} from '../../project.js';
import { findSchemaErrors } from '../../unit/report/report-parsers.js';
import { createInstalledApp } from './install.js';

let app;
beforeAll(() => {
  app = createInstalledApp(createProject({ modules: null }));
});
const runScript = (script) => {
  writeFiles(app, { 'script.mjs': script });
  return execaNode('script.mjs', { cwd: app, nodeOptions: [], ipc: false, all: true });
};

test('importing the package loads no command', async () => {
  await runScript(`import { appendFileSync } from 'node:fs';
    import { registerHooks } from 'node:module';
    registerHooks({ load: (url, context, next) => (appendFileSync('loaded', url + '\\n'), next(url, context)) });
    (await import('replay-check')).defineConfig({});`);
  const loaded = fs.readFileSync(path.join(app, 'loaded'), 'utf8').trim().split('\n');
  expect(loaded.map((url) => url.split('/dist/')[1]).sort()).toEqual([
    'core/error.js',
    'harness/events.js',
    'index.js',
  ]);
});

test('the functions print nothing and set no exit code, whatever they find', async () => {
  await resolveDevServerPath();
  fs.cpSync(getFixturePath('orders'), path.join(app, 'orders'), { recursive: true });
  const { all } = await runScript(`import { writeFileSync } from 'node:fs';
    import * as api from 'replay-check';
    const [cwd, scenarios] = ['orders', ['declined']];
    const recorded = await api.record({ cwd, scenarios, builds: ['before'] });
    const [checked, rehearsed, retired] = await Promise.all([
      api.check({ cwd, config: { workflows: 'missing.ts' } }),
      api.rehearse({ cwd, scenarios, from: 'before', to: 'ungated' }),
      api.retire({ cwd, builds: ['before'] }),
    ]);
    const rejections = await Promise.all(
      ['patches', 'coverage', 'pull', 'runFleetWorker'].map((name) => api[name]({ config: 'none.ts' }).catch(({ code }) => code)),
    );
    writeFileSync('checked.json', JSON.stringify(checked));
    const merged = await api.merge({ paths: ['checked.json'] });
    const page = await api.render(rehearsed, 'html');
    writeFileSync('out.json', JSON.stringify({ recorded, checked, rehearsed, retired, rejections, merged, page }));`);
  expect(all).toBe('');
  const out = JSON.parse(fs.readFileSync(path.join(app, 'out.json'), 'utf8'));
  expect(out).toMatchObject({
    recorded: { exit: 0, histories: [{ scenario: 'declined', state: 'added' }] },
    checked: { exit: 2, builds: [{ problem: { code: 'build-file-missing' } }] },
    rehearsed: { exit: 1, verdict: { upgrade: { status: 'breaks' } } },
    retired: { files: [out.recorded.histories[0].file], removed: false },
    rejections: Array(4).fill('bad-config'),
    merged: { exit: 2 },
    page: expect.stringContaining('Waiting points against directions'),
  });
  expect(findSchemaErrors('rehearsal', out.rehearsed)).toEqual([]);
});

test('the types describe the options and the reports', async () => {
  writeFiles(app, {
    'use.mts': `import { check, defineConfig, readHistories, record, rehearse, type Status } from 'replay-check';
      import { testHistories } from 'replay-check/vitest';
      const config = defineConfig({ workflows: 'a.ts', scenarios: { a: { workflow: 'a', steps: [{ signal: 'go' }] } } });
      export const status: Status | undefined = (await check({ config, strict: true })).results[0]?.status;
      export const exits: number[] = [(await record({ check: true })).exit, (await rehearse({ from: 'a' })).exit];
      for await (const { history, problem } of readHistories('histories')) {
        if (!problem) history.events[0]?.workflowExecutionStartedEventAttributes?.workflowType?.name?.trim();
      }
      testHistories('histories', { onReport: ({ exit }) => exit });
      // @ts-expect-error
      defineConfig({ workflow: 'a.ts' });
      // @ts-expect-error
      await check({ paths: 'histories' });
      // @ts-expect-error
      testHistories({ query: 'a' });`,
  });
  const flags = '--noEmit --strict --skipLibCheck --module nodenext --target es2022 --types node'.split(' ');
  const tsc = path.join(REPOSITORY_ROOT, 'node_modules/typescript/bin/tsc');
  expect(await execaNode(tsc, [...flags, 'use.mts'], { cwd: app, reject: false })).toMatchObject({
    stdout: '',
    exitCode: 0,
  });
});

describe('check', () => {
  const cwd = getSharedProject({ from: getFixturePath('changes') });
  const [paths, workflows] = [['histories/{refactored,timerInserted}.json'], 'after/workflows.ts'];
  vi.stubEnv('REPLAY_CHECK_CACHE_DIR', SHARED_CACHE_ENV.REPLAY_CHECK_CACHE_DIR);

  test("gives the CLI's report, and emits each result", async () => {
    const events = new EventStream();
    const emittedResults = [];
    events.subscribe('result', ({ result }) => emittedResults.push(result));
    const report = await check({ cwd, paths, workflows, events });
    const { report: printed } = await runCliJson(cwd, [...paths, '--workflows', workflows]);
    expect({ ...report, durationMs: 0 }).toEqual({ ...printed, durationMs: 0 });
    expect(new Set(emittedResults)).toEqual(new Set(report.results));
    expect(await render(report)).toContain('✖ Failed: 1 of 2 histories');
    expect(await render(report, 'github')).toMatch(/^::error /);
    await expect(render(report, 'toString')).rejects.toThrow('There is no reporter');
  });

  test('rejects with the reason of its signal, and with a code if it cannot start', async () => {
    const [events, stop] = [new EventStream(), new AbortController()];
    events.subscribe('result', () => stop.abort('enough'));
    await expect(check({ cwd, paths, workflows, events, signal: stop.signal })).rejects.toBe('enough');
    const error = await check({ cwd, workflows, paths: ['nowhere'] }).catch((thrown) => thrown);
    expect([error instanceof ReplayCheckError, error.code]).toEqual([true, 'history-not-found']);
  });

  test('explain returns the timeline of a history', async () => {
    expect(await explain('histories/refactored.json', { cwd, alone: true })).toMatchObject([
      { workflowType: 'refactored', exit: 0 },
    ]);
  });
});

describe('readHistories', () => {
  const readAll = async (...args) => {
    const entries = [];
    for await (const entry of readHistories(...args)) entries.push(entry);
    return entries;
  };

  test('gives each history of each file, and continues after a file that is broken', async () => {
    const files = {
      'a.json': '{',
      'b.bin': fs.readFileSync(getFixturePath('forms/histories/derived-cloud-export.bin')),
    };
    const cwd = createProject({ files, modules: null });
    const [broken, ...rest] = await readAll('.', { cwd });
    expect(broken).toMatchObject({ name: 'a.json', problem: { message: expect.stringContaining('truncated') } });
    expect(rest.length).toBeGreaterThan(1);
    expect(rest.map(({ name, index, history }) => [name, index, Number(history.events[0].eventId)])).toEqual(
      rest.map((_, index) => ['b.bin', index, 1]),
    );
    await expect(readAll(['c.json'], { cwd })).rejects.toMatchObject({ code: 'history-not-found' });
    await expect(readAll('.', { cwd, signal: AbortSignal.abort('enough') })).rejects.toBe('enough');
  });

  test("gives what the SDK's own replayer takes", async () => {
    const [{ history }] = await readAll(getFixturePath('changes/histories/timerInserted.json'));
    Runtime.install({ logger: new DefaultLogger('ERROR', () => {}) });
    const options = { workflowsPath: getFixturePath('changes/after/workflows.ts') };
    await expect(Worker.runReplayHistory(options, history, history.workflowId)).rejects.toThrow(
      'Timer machine does not handle this event',
    );
  });
});
