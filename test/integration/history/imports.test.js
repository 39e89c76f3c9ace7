import { execaNode } from 'execa';
import { expect, test } from 'vitest';
import { createProject, getFixturePath, REPOSITORY_ROOT } from '../../project.js';

test('finding loads no package, and reading loads no SDK and shares no root', async () => {
  const script = `
    import { createRequire } from 'node:module';
    import { pathToFileURL } from 'node:url';
    const require = createRequire(process.argv[2]);
    const dist = (name) => import(pathToFileURL(process.argv[2] + 'dist/harness/history/' + name));
    const loaded = (part) => Object.keys(require.cache).some((file) => file.includes(part));
    const [source] = await (await dist('find.js')).findHistories([process.argv[3]], '.');
    const afterFind = loaded('node_modules');
    const [{ events }] = (await dist('read.js')).readSource(source);
    (await dist('encode.js')).encodeHistory(events);
    (await dist('to-json.js')).serializeHistoryJson(events);
    console.log(JSON.stringify([afterFind, loaded('@temporalio'), Object.keys(require('protobufjs/light').roots)]));`;
  const cwd = createProject({ files: { 'load.mjs': script }, modules: null });
  const { stdout } = await execaNode(
    'load.mjs',
    [`${REPOSITORY_ROOT}/`, getFixturePath('forms/histories/sdk-encode.bin')],
    {
      cwd,
      ipc: false,
      nodeOptions: [],
    },
  );
  expect(JSON.parse(stdout)).toEqual([false, false, []]);
});
