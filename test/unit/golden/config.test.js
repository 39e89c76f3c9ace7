import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { record } from '../../../src/harness/commands/record.js';
import { rehearse } from '../../../src/harness/commands/rehearse.js';
import { retire } from '../../../src/harness/commands/retire.js';
import { resolveDevServerExecutable } from '../../../src/harness/dev-server/executable.js';

const { path: cwd, remove } = fs.mkdtempDisposableSync(path.join(os.tmpdir(), 'replay-check-test-'));
afterAll(remove);

const createConfig = (scenario, name = 'one') => ({
  workflows: 'workflows.ts',
  builds: { a: {}, b: {}, c: {} },
  scenarios: { [name]: { workflow: 'order', ...scenario } },
});

test.each([
  [{ steps: [{ signal: 'a', query: 'b' }] }, 'exactly one of'],
  [{ steps: [{ singal: 'a' }] }, 'singal'],
  [{ steps: [{ hold: 'a', args: [] }] }, 'A hold step takes no "args"'],
  [{ steps: [{ hold: 'a' }, { hold: 'a' }] }, 'Two holds have the same name'],
  [{ steps: [{ hold: '../a' }] }, 'letters, digits'],
  [{ steps: [{ stop: true }, { signal: 'a' }] }, 'No step can follow a stop'],
  [{ steps: [{ waitFor: 'charge' }] }, "Write 'end'"],
  [{ activities: { charge: 5 } }, 'A fake is a function'],
  [{ timeout: 'soon' }, 'Write a duration'],
  [{ builds: ['d'] }, '"d", which is not a build'],
  [{ startOptions: { memmo: {} } }, 'Not a start option of the SDK: memmo'],
  [{ startOptions: { signal: 'go' } }, 'signalWithStart on the scenario'],
  [{ startOptions: { workflowId: 'a' } }, 'Not a start option of the SDK: workflowId'],
  [{ signalWithStart: { signal: 'go', signalArgs: [] } }, 'signalArgs'],
])('the scenario %j is rejected', async (scenario, message) => {
  await expect(record({ cwd, config: createConfig(scenario) })).rejects.toThrow(message);
});

test("a scenario's name can't escape the directory of the goldens", async () => {
  await expect(record({ cwd, config: createConfig({}, '../one') })).rejects.toThrow('not a valid config');
});

test.each([
  [{}, 'The deployed build is not specified'],
  [{ from: 'a' }, 'The build to release is not specified'],
  [{ from: 'a', to: 'a' }, 'are both a'],
  [{ from: 'a', to: 'd' }, 'neither a build nor a'],
  [{ from: 'a', to: 'b', declining: 'a' }, '--declining names a'],
  [{ from: 'a', to: 'b', scenarios: ['two'] }, 'There is no scenario "two"'],
  [{ from: 'a', to: 'c' }, 'No scenario applies to both a and c'],
  [{ from: 'a', to: 'b', keep: [{ direction: 'up' }] }, 'the direction "up"'],
  [{ from: 'a', to: 'b', keep: [{ hold: 'paying' }] }, 'the hold "paying"'],
])('a rehearsal with %j is rejected before it starts', async (options, message) => {
  await expect(rehearse({ cwd, config: createConfig({ builds: ['a', 'b'] }), ...options })).rejects.toThrow(message);
});

test('retire needs a condition', async () => {
  await expect(retire({ cwd, confirmed: true })).rejects.toThrow('No condition selects');
});

test.each([
  ['<<<<<<< HEAD', /histories\/a\/manifest.json can't be read/, /merge conflict/],
  ['{ "version": 1, "histories": [{ "file": "a.json", "file": "b.json" }] }', /duplicate keys/, /merge conflict/],
  ['{ "version": 2 }', /has version 2, which a later release wrote/, /Upgrade/],
  [
    '{ "version": 1, "histories": [{ "file": "../../a.json" }] }',
    /must name a JSON file beside the manifest/,
    /Correct/,
  ],
])('the manifest %s is an error, and is not changed', async (text, message, next) => {
  const file = path.join(cwd, 'histories/a/manifest.json');
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
  const expected = { code: 'bad-manifest', message: expect.stringMatching(message), next: expect.stringMatching(next) };
  await expect(record({ cwd, config: createConfig({}) })).rejects.toMatchObject(expected);
  await expect(retire({ cwd, config: createConfig({}), builds: ['a'], confirmed: true })).rejects.toMatchObject(
    expected,
  );
  expect(fs.readFileSync(file, 'utf8')).toBe(text);
});

test('the dev server is that of the variable, else of the config, else on PATH, else the download of the SDK', () => {
  const temporal = path.join(cwd, 'temporal');
  const [PATH, node] = [cwd, process.execPath];
  fs.writeFileSync(temporal, '');
  expect(resolveDevServerExecutable(undefined, { PATH })).toEqual({ type: 'cached-download' });
  expect(() => resolveDevServerExecutable(temporal, { PATH })).toThrow(
    expect.objectContaining({
      message: `devServer.path names ${temporal}, which is not an executable file.`,
      next: expect.stringContaining('Install the Temporal CLI'),
    }),
  );
  fs.chmodSync(temporal, 0o755);
  expect(resolveDevServerExecutable(temporal, { REPLAY_CHECK_DEV_SERVER: node, PATH }).path).toBe(node);
  expect(resolveDevServerExecutable(node, { PATH }).path).toBe(node);
  expect(resolveDevServerExecutable(undefined, { PATH }).path).toBe(temporal);
});
