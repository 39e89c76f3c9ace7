import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProject, runCli } from '../../project.js';
import { History, loadRichHistory, normalizeWithSdk, readSample } from '../../unit/history/samples.js';

const createDirectory = (files) => createProject({ files, modules: null });

test('one history goes from stdin to stdout, as the Temporal CLI wrote it', async () => {
  const { exitCode, stdout, stderr } = await runCli(createDirectory({}), ['convert', '-'], {
    input: readSample('sdk-encode.bin'),
  });
  expect([exitCode, stderr]).toEqual([0, '']);
  expect(JSON.parse(stdout)).toEqual(loadRichHistory());
  expect(normalizeWithSdk(JSON.parse(stdout))).toEqual(normalizeWithSdk(loadRichHistory()));
});

test('several need --out, which never overwrites', async () => {
  const directory = createDirectory({ 'export.bin': readSample('derived-cloud-export.bin') });
  const refused = await runCli(directory, ['convert', 'export.bin']);
  expect(refused).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringContaining('--out DIR') });

  const first = await runCli(directory, ['convert', 'export.bin', '--out', 'out']);
  const files = first.stdout.split('\n').map((name) => path.join(directory, name));
  expect([first.exitCode, ...files.map((file) => JSON.parse(fs.readFileSync(file)).events.length)]).toEqual([
    0, 75, 22, 11,
  ]);

  fs.writeFileSync(files[0], 'mine');
  fs.rmSync(files[2]);
  const second = await runCli(directory, ['convert', 'export.bin', '--out', 'out']);
  expect(second.exitCode).toBe(2);
  expect(second.stderr.match(/exists with other content/g)).toHaveLength(1);
  expect([fs.readFileSync(files[0], 'utf8'), fs.existsSync(files[2])]).toEqual(['mine', true]);
});

test('any workflow id gives a file of its own inside the directory, and a bad history stops no other', async () => {
  const ids = ['../../up', '/root', 'a/b', 'a\\b', 'a_b', '.hidden', '注文', '発送', 'x'.repeat(900), '\u001b[2J'];
  const histories = ids.map((workflowId) => {
    const [first] = loadRichHistory().events;
    first.workflowExecutionStartedEventAttributes.workflowId = workflowId;
    return { events: [first] };
  });
  const directory = createDirectory({ 'all.json': JSON.stringify([{ events: [] }, ...histories]) });
  const { exitCode, stderr } = await runCli(directory, ['convert', 'all.json', '--out', 'a/out']);
  expect([exitCode, stderr.split('\n')[0]]).toEqual([
    2,
    'error: all.json: History 1 of 11: The history has no events.',
  ]);
  const written = fs
    .readdirSync(directory, { recursive: true })
    .filter((name) => !['all.json', 'a', 'a/out'].includes(name));
  expect(written).toEqual(ids.map(() => expect.stringMatching(/^a\/out\/[\w-]+\.json$/)));
});

test('protobuf fields that JSON has no name for are reported', async () => {
  const history = History.decode(readSample('sdk-encode.bin'));
  history.events[1].workflowTaskScheduledEventAttributes.$unknowns = [Buffer.from([0xf8, 0x7f, 0x2a])];
  const { stderr } = await runCli(createDirectory({ 'new.bin': History.encode(history).finish() }), [
    'convert',
    'new.bin',
  ]);
  expect(stderr).toMatch(/^warning: new.bin: It has protobuf fields that this version does not know/);
});
