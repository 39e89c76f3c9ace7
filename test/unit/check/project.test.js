import { describe, expect, test } from 'vitest';
import { formatFixCommand } from '../../../src/harness/check/fix-command.js';
import { loadProject, planCheckBuilds } from '../../../src/harness/project/project.js';

async function listRoles(config, options = {}) {
  const project = await loadProject({ config: { workflows: 'workflows.ts', ...config }, ...options });
  return planCheckBuilds(project, options).map(({ spec, role }) => [spec.name, role, spec.git].join(' ').trim());
}

describe('the builds of a check', () => {
  const builds = { main: { git: 'main' }, ungated: { ungate: ['added'], informational: true } };

  test.each([
    [{ builds, baseline: 'main' }, {}],
    [{ builds }, { against: 'main' }],
    [{ builds: { ungated: builds.ungated } }, {}],
  ])('a plan in which no result could fail is refused: %j %j', async (config, options) => {
    await expect(listRoles(config, options)).rejects.toMatchObject({
      code: 'no-build',
      message: expect.stringContaining('ungated (informational)'),
    });
  });

  test('an informational build can be selected by name', async () => {
    expect(await listRoles({ builds }, { builds: ['ungated'] })).toEqual(['ungated informational']);
  });

  test('repeated baselines keep their order, whatever the order of the config', async () => {
    const config = { builds: { main: builds.main, current: {} } };
    expect(await listRoles(config, { against: ['git:v2', 'main', 'git:v1', 'main'] })).toEqual([
      'baseline baseline v2',
      'current checked',
      'main baseline main',
      'baseline-3 baseline v1',
    ]);
  });
});

describe('a config with workers', () => {
  const config = {
    histories: ['extra/*.json', 'goldens/'],
    builds: { current: {}, main: { git: 'main' } },
    workers: {
      orders: { workflows: 'orders/workflows.ts', workerFile: 'orders/worker.ts', taskQueues: ['orders'] },
      billing: { workflows: 'billing.ts', histories: 'own', builds: { main: { workflows: 'old-billing.ts' } } },
    },
  };

  test.each(['orders', 'orders/worker.ts', './orders/workflows.ts'])('%s selects one worker', async (selector) => {
    expect(await loadProject({ config, workers: [selector] })).toMatchObject({
      worker: { name: 'orders', taskQueues: ['orders'] },
      config: { workflows: 'orders/workflows.ts', histories: 'goldens/orders' },
    });
  });

  test('a worker overrides the code paths of a build', async () => {
    expect((await loadProject({ config, workers: ['billing'] })).config).toMatchObject({
      histories: 'own',
      builds: { main: { git: 'main', workflows: 'old-billing.ts' } },
    });
  });

  test('the workflows option replaces the workers', async () => {
    const project = await loadProject({ config, workflows: 'other.ts' });
    expect([project.worker, project.config.workflows]).toEqual([undefined, 'other.ts']);
  });

  const scenarios = { plain: { workflow: 'order' } };
  test.each([
    [{ workers: ['shipping'] }, 'neither the name nor a file of a worker'],
    [{ workerOptions: 'options.ts' }, 'apply to one worker'],
    [{ config: { workflows: 'a.ts' }, workers: ['orders'] }, 'neither the name nor a file'],
    [{ config: { ...config, workflows: 'a.ts' } }, '"workflows" belongs to one worker'],
    [{ config: { ...config, builds: { main: { bundle: 'a.js' } } } }, 'builds.main names the code of one worker'],
    [{ config: { ...config, builds: undefined } }, 'overrides "main", which is not in "builds"'],
    [{ config: { workers: { a: { scenarios }, b: { scenarios } } } }, 'both have a scenario "plain"'],
    [{ config: { workers: { a: { taskQueue: 'a' } } } }, 'Unrecognized key: "taskQueue"'],
    [{ config: { workers: {} } }, 'at least one worker'],
  ])('is refused with its cause: %#', async (options, message) => {
    await expect(loadProject({ config, ...options })).rejects.toThrow(message);
  });
});

test.each([
  [{}, { paths: ['my runs', '-'], against: ['git:main', 'git:v1'] }, "'my runs' --against git:main"],
  [{}, { paths: ['h/1.json', 'h/2.json', 'h/3.json', 'h/4.json'], workflows: 'w.ts' }, 'h --workflows w.ts'],
  [{ worker: { name: 'orders' } }, { config: 'c.ts', against: false }, '--config c.ts --worker orders'],
])('the advised fix command repeats the flags of the check: %#', (project, options, expected) => {
  expect(formatFixCommand(project, options)).toBe(`replay-check fix ${expected}`);
});
