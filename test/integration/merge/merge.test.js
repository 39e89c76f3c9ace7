import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { check } from '../../../dist/index.js';
import {
  createProject,
  getFixturePath,
  getSharedProject,
  runCli,
  runCliJson,
  SHARED_CACHE_ENV,
  writeFiles,
} from '../../project.js';

const config = {
  workflows: 'after/workflows.ts',
  expect: [
    { finding: 'gate-removed', status: 'nondeterministic', reason: 'happens in one shard' },
    { history: 'histories/gate*', finding: 'task-failed', status: 'failed', reason: 'happens in none' },
  ],
};
const sharedProject = getSharedProject({ from: getFixturePath('changes') });
const cwd = createProject({ modules: null });
vi.stubEnv('REPLAY_CHECK_CACHE_DIR', SHARED_CACHE_ENV.REPLAY_CHECK_CACHE_DIR);
let wholeReport;
let shards;

beforeAll(async () => {
  const options = { cwd: sharedProject, config, concurrency: 1 };
  wholeReport = await check(options);
  shards = await Promise.all([1, 2, 3].map((index) => check({ ...options, shard: { index, count: 3 } })));
  writeFiles(
    cwd,
    Object.fromEntries(shards.map((report) => [`shards/${report.shard.index}/report.json`, JSON.stringify(report)])),
  );
});

describe('merge', () => {
  test('gives the report of one check, with the stale expectation that no shard could see', async () => {
    const { report, exitCode } = await runCliJson(cwd, ['merge', 'shards', '--reporter', 'terminal=merged.txt']);
    expect({ ...report, durationMs: 0 }).toEqual({ ...wholeReport, durationMs: 0 });
    expect(exitCode).toBe(1);
    expect(report.expectations.map(({ stale }) => stale)).toEqual([false, true]);
    expect(shards.flatMap(({ expectations }) => expectations).some(({ stale }) => stale)).toBe(false);
    expect(fs.readFileSync(path.join(cwd, 'merged.txt'), 'utf8')).toContain('of 52 histories failed');
  });

  test('a missing shard exits 2 with a report, in which no expectation is called stale', async () => {
    const { report, exitCode } = await runCliJson(cwd, ['merge', 'shards/[13]/*.json']);
    expect([exitCode, report.problems[0].message]).toEqual([2, 'Shard 2/3 is missing.']);
    expect(report.expectations.map(({ stale }) => stale)).toEqual([false, false]);
  });

  test('a shard that ran in another directory has the same fingerprint', async () => {
    const otherDirectory = createProject({ from: getFixturePath('changes') });
    const { shard } = await check({ cwd: otherDirectory, config, concurrency: 1, shard: { index: 2, count: 3 } });
    expect(shard).toEqual(shards[1].shard);
    expect(shard).toMatchObject({ scope: 'all', set: expect.any(String), fingerprint: expect.any(String) });
  });

  test('names a file that is no report', async () => {
    writeFiles(cwd, {
      'empty.json': '',
      'history.json': '{"events": []}',
      'truncated.json': JSON.stringify(shards[0]).slice(0, 99),
    });
    const cases = {
      'empty.json': 'it is empty',
      'truncated.json': 'not complete JSON',
      'history.json': 'version is missing',
      nowhere: 'No report',
    };
    for (const [file, cause] of Object.entries(cases)) {
      const { exitCode, stderr } = await runCli(cwd, ['merge', 'shards', file]);
      expect([exitCode, stderr.includes(file), stderr]).toEqual([2, true, expect.stringContaining(cause)]);
    }
  });
});
