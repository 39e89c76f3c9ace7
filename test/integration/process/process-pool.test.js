import { expect, test } from 'vitest';
import { ProcessPool } from '../../../dist/harness/process/process-pool.js';

const POOL_OPTIONS = { entry: new URL('./job-service.js', import.meta.url), cwd: '.', size: 1 };

test('a job that throws, exits, stalls or loops is the only one that fails', async () => {
  await using pool = new ProcessPool(POOL_OPTIONS);
  const faultyJobs = [['throwError', 'No key.'], ['exitProcess'], ['stall'], ['loop']];
  const outcomes = await Promise.all(
    faultyJobs.flatMap((job, index) => [pool.run('echo', index), pool.run(...job).catch((error) => error)]),
  );
  expect(outcomes).toMatchObject([
    ...[0, { message: 'No key.' }],
    ...[1, { exitReason: 'exit code 3' }],
    ...[2, { watchdogReport: { cause: 'stalled' } }],
    ...[3, { watchdogReport: { cause: 'never-yields' } }],
  ]);
  expect(await pool.run('echo', new Map([[1, 2n]]))).toEqual(new Map([[1, 2n]]));
});

test('a process that fails to initialize closes the pool with the mapped error', async () => {
  await using pool = new ProcessPool({
    ...POOL_OPTIONS,
    initialize: (child) => child.call('throwError', 'No SDK.'),
    mapStartupError: ({ message }) => new Error(`Startup: ${message}`),
  });
  await expect(pool.run('echo', 1)).rejects.toThrow('Startup: No SDK.');
  await expect(pool.started).rejects.toBe(pool.closeReason);
});
