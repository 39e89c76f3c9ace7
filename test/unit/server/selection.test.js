import { afterEach, describe, expect, test, vi } from 'vitest';
import { buildRunQuery } from '../../../src/core/selection/query.js';
import { isPinnedToOtherVersion } from '../../../src/core/selection/run-selection.js';
import { isServerInputRequested } from '../../../src/harness/input/input.js';
import { RateLimiter } from '../../../src/harness/server/rate-limiter.js';
import { RunListing } from '../../../src/harness/server/run-listing.js';
import { RunReader } from '../../../src/harness/server/run-reader.js';

describe('the query', () => {
  const NOW = Date.parse('2026-03-08');
  test.each([
    [{}, /^TaskQueue = 'shop' AND ExecutionStatus NOT IN \('Completed'/],
    [{ includeClosed: true }, /^TaskQueue = 'shop'$/],
    [{ query: '' }, /^$/],
    [{ query: 'A = 1 OR B = 2', workflowType: 'order' }, /^\(A = 1 OR B = 2\) AND WorkflowType = 'order'$/],
    [{ since: 7 * 86_400_000 }, /^TaskQueue = 'shop' AND StartTime >= '2026-03-01T00:00:00.000Z'$/],
    [{ workflowId: "a' OR 1 = 1" }, /^WorkflowId STARTS_WITH 'a'$/],
  ])('of %j', (filter, query) => expect(buildRunQuery(filter, ['shop'], NOW).query).toMatch(query));

  test('covers every task queue of the worker', () => {
    expect(buildRunQuery({ includeClosed: true }, ['a', "b'c"], NOW)).toEqual({
      query: "(TaskQueue = 'a' OR TaskQueue STARTS_WITH 'b')",
      exactMatches: { taskQueue: ['a', "b'c"] },
    });
  });

  test('is never the whole namespace by accident', () => {
    expect(() => buildRunQuery({}, [], NOW)).toThrow('no worker options name a task queue');
  });
});

test('only a flag selects a server, and never together with files', () => {
  expect([{}, { paths: ['h'], namespace: 'n' }].map(isServerInputRequested)).toEqual([false, false]);
  expect([{ query: '' }, { profile: 'p' }, { includeClosed: true }].map(isServerInputRequested)).toEqual([
    true,
    true,
    true,
  ]);
  expect(() => isServerInputRequested({ paths: ['h'], query: 'q' })).toThrow(/--query .* server/);
  expect(() => isServerInputRequested({ timeBudget: 1 })).toThrow(/--time-budget .* server/);
});

test('a pinned run is checked only on its own version', () => {
  const version = { deploymentName: 'shop', buildId: 'v1' };
  const skipped = [undefined, 'shop:v1', 'shop.v1', 'shop:v10'].map((pinnedTo) =>
    isPinnedToOtherVersion({ pinnedTo }, version),
  );
  expect(skipped).toEqual([false, false, false, true]);
  expect(isPinnedToOtherVersion({ pinnedTo: 'shop:v1' }, undefined)).toBe(true);
});

describe('a listing', () => {
  const ids = Array.from({ length: 1000 }, (_, index) => `run-${index}`);
  async function selectRunIds(runIds, options) {
    const service = {
      countWorkflowExecutions: async () => ({ count: runIds.length }),
      listWorkflowExecutions: async ({ nextPageToken: [start] = [0] }) => ({
        executions: runIds.slice(start, start + 70).map((runId) => ({ execution: { workflowId: 'w', runId } })),
        nextPageToken: start + 70 < runIds.length ? [start + 70] : [],
      }),
    };
    const server = { call: (_namespace, _kind, request) => request(service) };
    const listing = await RunListing.open(server, { namespace: 'n', query: '', exactMatches: {}, ...options });
    return (await Array.fromAsync(listing, ({ runId }) => runId)).sort();
  }
  const selectByShard = (getRunIds, options) =>
    Promise.all([1, 2, 3].map((index) => selectRunIds(getRunIds(index), { ...options, shard: { index, count: 3 } })));

  test('yields a run once, although it moves to a later page', async () => {
    expect(await selectRunIds([...ids, 'run-3'], {})).toEqual(ids.toSorted());
  });

  test("drops another worker's runs before the limit applies", async () => {
    const acceptRun = async ({ runId }) => runId.endsWith('00');
    expect(await selectRunIds(ids, { acceptRun, limit: 2 })).toEqual(['run-100', 'run-200']);
  });

  test.each([{ count: 100 }, { share: 0.1 }])('draws the sample %j by the seed, in any order', async (sample) => {
    const selected = await selectRunIds(ids, { sample });
    expect(Math.abs(selected.length - 100)).toBeLessThanOrEqual(sample.count ? 0 : 25);
    expect(await selectRunIds(ids.toReversed(), { sample })).toEqual(selected);
    expect(await selectRunIds(ids, { sample, seed: 'other' })).not.toEqual(selected);
  });

  test('keeps a run in its shard when others disappear', async () => {
    const shards = await selectByShard(() => ids, {});
    expect(shards.flat().sort()).toEqual(ids.toSorted());
    for (const { length } of shards) expect(length).toBeGreaterThan(280);
    const remaining = ids.slice(500);
    const [first] = await selectByShard(() => remaining, {});
    expect(first).toEqual(shards[0].filter((id) => remaining.includes(id)));
  });

  describe.each([(count) => ({ limit: count }), (count) => ({ sample: { count } })])(
    'shards with %s',
    (createOptions) => {
      test.each([2, 100])('select %i distinct runs, although each lists other runs', async (count) => {
        const shards = await selectByShard((index) => ids.slice(index * 150), createOptions(count));
        expect(new Set(shards.flat()).size).toBe(count);
        expect(shards.map(({ length }) => length)).toEqual(count === 2 ? [1, 1, 0] : [34, 33, 33]);
      });

      test("select the same runs whatever other shards' runs are listed", async () => {
        const ownIds = await selectByShard(() => ids, {});
        const listOwnIds = (index) => ids.filter((id) => ownIds[index - 1].includes(id));
        expect(await selectByShard(listOwnIds, createOptions(100))).toEqual(
          await selectByShard(() => ids, createOptions(100)),
        );
      });

      test('select every run if there are no more than that', async () => {
        expect((await selectByShard(() => ids, createOptions(1000))).flat().sort()).toEqual(ids.toSorted());
      });
    },
  );
});

describe('the run reader', () => {
  const runs = Array.from({ length: 3000 }, (_, index) => ({ workflowId: 'w', runId: String(index) }));
  const createReader = (pageSize, failingCall) => {
    const page = { history: Buffer.alloc(pageSize), rawHistory: [], nextPageToken: [] };
    const call = vi.fn(async () => (call.mock.calls.length === failingCall ? Promise.reject(new Error('down')) : page));
    return { call, reader: new RunReader({ call }, 'n') };
  };

  test.each([
    [10, 2001, 2001],
    [2 ** 20, 33, 60],
  ])('fetches runs of %i bytes ahead of its consumer, up to a limit', async (pageSize, min, max) => {
    const { call, reader } = createReader(pageSize);
    const sources = reader.readSources(runs);
    await sources.next();
    await new Promise(setImmediate);
    expect(call.mock.calls.length).toBeGreaterThanOrEqual(min);
    expect(call.mock.calls.length).toBeLessThanOrEqual(max);
    await sources.return();
  });

  test('yields the runs in order, up to a failure', async () => {
    const { reader } = createReader(1, 2500);
    const runIds = await Array.fromAsync(reader.readSources(runs), ({ runId }) => runId);
    expect(runIds).toEqual(runs.slice(0, 2499).map(({ runId }) => runId));
    expect(reader.problem.message).toMatch(/Not every run could be read.*down/);
  });
});

describe('the rate limiter', () => {
  afterEach(() => vi.restoreAllMocks());
  /** How many calls get a slot without waiting, on a stopped clock. */
  async function measureBurst(rateLimiter) {
    for (let callCount = 0; ; callCount++) {
      if (await rateLimiter.acquireSlot(AbortSignal.abort()).catch(() => true)) return callCount;
    }
  }

  test('keeps to its rate, and halves it on a rate limit error', async () => {
    const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
    const rateLimiter = new RateLimiter(200);
    expect(await measureBurst(rateLimiter)).toBe(11);
    rateLimiter.recordRateLimitError();
    rateLimiter.recordRateLimitError();
    clock.mockReturnValue(1000);
    expect(await measureBurst(rateLimiter)).toBe(4);
  });
});
