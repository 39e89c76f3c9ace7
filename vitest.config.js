import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** `npm run test:slow` runs these. With them, `npm test` would take 25 minutes on two cores. */
const SLOW_TEST_FILES = [
  'test/integration/agents/*.test.js',
  'test/integration/api/watch.test.js',
  'test/integration/explore/generated-programs.test.js',
  'test/integration/fix/lifecycle.test.js',
  'test/integration/fleet/fleet.test.js',
  'test/integration/init/{applications,cli}.test.js',
  'test/integration/record/{interrupts,orders}.test.js',
  'test/integration/rehearse/changes.test.js',
  'test/integration/server/pull.test.js',
  'test/packaging/build/managers.test.js',
];

/** These tests run the built package, as users do; child processes need it on disk anyway. */
const builtPackage = {
  globalSetup: 'test/global-setup.js',
  testTimeout: 400_000,
  hookTimeout: 600_000,
  server: { deps: { external: [/\/dist\//] } },
};

const createProject = (name) => ({
  test: { name, include: [`test/${name}/**/*.test.js`], exclude: SLOW_TEST_FILES, ...builtPackage },
});

export default defineConfig({
  test: {
    // Tests wait for servers and installs a good part of the time, so one worker a core leaves cores idle.
    maxWorkers: availableParallelism() + 1,
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.js'], isolate: false, testTimeout: 30_000 } },
      createProject('integration'),
      createProject('packaging'),
      { test: { name: 'slow', include: SLOW_TEST_FILES, ...builtPackage } },
    ],
  },
});
