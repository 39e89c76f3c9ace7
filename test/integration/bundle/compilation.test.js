// The bundle follows the project's own compiler settings.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProject, writeFiles } from '../../project.js';
import { bundleValue } from './bundler.js';

const toJson = JSON.stringify;
const exportValue = (value) => `export const value = ${toJson(value)};`;
const collectValues = (...requests) =>
  `${requests.map((request, index) => `import { value as v${index} } from '${request}';`).join('\n')}
  export const value = [${requests.map((_, index) => `v${index}`)}];`;

test('aliases resolve through extends, references and baseUrl, with a .swcrc from another machine', async () => {
  const formatBase = (directory) => `// A comment
    { "compilerOptions": { "baseUrl": ".", "paths": {
      "@app/*": ["missing/*", "${directory}/*"], "installed": ["types/installed.d.ts"], } } }`;
  const root = createProject({
    files: {
      'tsconfig.json': toJson({ files: [], references: [{ path: 'tsconfig.app.json' }] }),
      'tsconfig.app.json': toJson({ extends: './base.json', include: ['src'] }),
      'base.json': formatBase('one'),
      '.swcrc': toJson({ jsc: { baseUrl: '/another/machine', paths: { '@app/*': ['one/*'] } } }),
      'src/workflows.ts': collectValues('@app/limits.js', 'shared/view', 'installed'),
      'one/limits.ts': exportValue('one'),
      'two/limits.ts': exportValue('two'),
      'shared/view.tsx': exportValue('baseUrl'),
      'types/installed.d.ts': 'export const value: string;',
      'src/node_modules/installed/index.js': exportValue('installed'),
    },
  });
  expect(await bundleValue(root)).toEqual(['one', 'baseUrl', 'installed']);
  writeFiles(root, { 'base.json': formatBase('two') });
  expect(await bundleValue(root)).toEqual(['two', 'baseUrl', 'installed']);
});

test('decorators compile as the tsconfig of their file says', async () => {
  const root = createProject({
    files: {
      'src/workflows.ts': collectValues('../legacy', '../standard'),
      'legacy/tsconfig.json': toJson({
        compilerOptions: { experimentalDecorators: true, emitDecoratorMetadata: true },
      }),
      'legacy/index.ts': `export let value;
        Reflect.metadata = (key, type) => () => { value = [key, type.name]; };
        const field = () => {};
        class Order { @field total: number; }`,
      'standard/tsconfig.json': toJson({ compilerOptions: { strict: true } }),
      'standard/index.ts': `const double = (method, context) => () => [context.kind, 2 * method()];
        class Order { @double getTotal() { return 2; } }
        export const value = new Order().getTotal();`,
    },
  });
  expect(await bundleValue(root)).toEqual([
    ['design:type', 'Number'],
    ['method', 4],
  ]);
});

function createWorkspace(packages, workflows) {
  const root = createProject({ files: { 'package.json': '{}', 'src/workflows.ts': workflows } });
  fs.mkdirSync(path.join(root, 'src/node_modules'));
  for (const [name, { manifest, ...files }] of Object.entries(packages)) {
    writeFiles(path.join(root, name), { 'package.json': toJson({ name, ...manifest }), ...files });
    fs.symlinkSync(path.join(root, name), path.join(root, 'src/node_modules', name), 'junction');
  }
  return root;
}

test('a workspace package is bundled from its source, whether its output is stale or missing', async () => {
  const root = createWorkspace(
    {
      stale: {
        manifest: { main: 'compiled/index.js' },
        'tsconfig.json': toJson({ compilerOptions: { rootDir: 'code', outDir: 'compiled' } }),
        'code/index.ts': `class Base { constructor() { this.origin = 'source'; } }
          class Rule extends Base { origin: string; }
          export const value = new Rule().origin;`,
        'compiled/index.js': exportValue('output'),
      },
      unbuilt: {
        manifest: { type: 'module', exports: { './rules': { types: './dist/a.d.ts', default: './dist/rules.js' } } },
        'src/rules.ts': "export * from './limit.js';",
        'src/limit.ts': exportValue('source'),
      },
      bundled: {
        manifest: { main: 'dist/index.js', module: 'dist/client.esm.js' },
        'src/index.ts': exportValue('source'),
        'dist/client.esm.js': exportValue('output'),
      },
      plain: { manifest: { main: 'lib/index.js' }, 'lib/index.js': exportValue('not compiled') },
    },
    collectValues('stale', 'unbuilt/rules', 'bundled', 'plain'),
  );
  expect(await bundleValue(root)).toEqual(['source', 'source', 'source', 'not compiled']);
  writeFiles(root, { 'stale/code/index.ts': exportValue('edited'), 'unbuilt/dist/rules.js': exportValue('output') });
  expect(await bundleValue(root)).toEqual(['edited', 'source', 'source', 'not compiled']);
  expect(await bundleValue(root, { prepare: 'tsc' })).toEqual(['output', 'output', 'output', 'not compiled']);
});

test('output that maps to no source file is refused once the source is newer', async () => {
  const rules = { manifest: { main: 'dist/bundle.js' }, 'src/main.ts': '', 'dist/bundle.js': exportValue('output') };
  const root = createWorkspace({ rules }, collectValues('rules'));
  expect(await bundleValue(root)).toEqual(['output']);
  fs.utimesSync(path.join(root, 'rules/dist/bundle.js'), 1000, 1000);
  writeFiles(root, { 'rules/src/main.ts': exportValue('edited') });
  await expect(bundleValue(root)).rejects.toThrow('rules/dist/bundle.js is older than rules/src/main.ts');
});
