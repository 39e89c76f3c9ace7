// Gates that no history reaches, in each shape that code gives them.
import { expect, test } from 'vitest';
import { createProject, runCliJson } from '../../project.js';

const files = {
  'src/ids.ts': `
    export const CONSTANT = 'constant';
    export enum Patch { Member = 'enum-member', Unused = 'no-enum' }
    export const IDS = Object.freeze({ nested: { key: 'object-key' }, other: 'no-key' } as const);
    export const versioned = (name: string) => \`\${name}-v2\`;
    export default 'default-export';`,
  'src/barrel.ts': `
    export * from '@temporalio/workflow';
    export { patched as isOn } from '@temporalio/workflow';
    export * as ids from './ids';`,
  'src/wrappers.ts': `
    import { patched } from '@temporalio/workflow';
    export function gate(id: string) { return patched(id); }
    export const twice = ({ name }: { name: string }) => gate('twice-' + name);
    export function unused(id: string) { return patched(id); }
    export class Gates {
      static ID = 'static-field';
      on = (id: string) => patched(id);
      has(id = 'default-argument') { return patched(id); }
    }`,
  'src/node_modules/gatekeeper/package.json': '{ "name": "gatekeeper", "version": "1.2.3" }',
  'src/node_modules/gatekeeper/index.js': `"use strict";
    Object.defineProperty(exports, "__esModule", { value: true });
    exports.Ids = exports.run = void 0;
    const workflow_1 = require("@temporalio/workflow")
    var Ids;
    (function (Ids) { Ids["One"] = "in-package"; })(Ids || (exports.Ids = Ids = {}));
    const run = () => (0, workflow_1.patched)(Ids.One);
    exports.run = run;
    exports.gate = require('./gate');`,
  'src/node_modules/gatekeeper/gate.js': "module.exports = (id) => require('@temporalio/workflow').patched(id);",
  'src/workflows.ts': `import * as wf from '@temporalio/workflow';
    import { patched as renamed } from '@temporalio/workflow';
    import { gate as theirs, run } from 'gatekeeper';
    import * as barrel from './barrel';
    import byDefault, { CONSTANT, IDS, Patch, versioned } from './ids';
    import { Gates, gate, twice } from './wrappers';
    export async function shapes(input: any) {
      // patched('no-comment')
      wf.log.info("patched('no-string')");
      renamed('renamed');
      wf.patched(CONSTANT);
      wf.patched(Patch.Member);
      wf.patched(IDS.nested.key);
      wf.patched(byDefault);
      wf.patched(versioned('built'));
      wf['patched']?.('optional');
      wf.patched(input ? 'either' : 'or');
      const { deprecatePatch: old } = wf;
      for (const id of ['loop-1', 'loop-2']) old(id);
      barrel.patched('star');
      barrel.isOn(\`\${barrel.ids.CONSTANT}-template\`);
      gate('wrapper');
      twice({ name: 'wrapped' });
      new Gates().has(Gates.ID);
      new Gates().has(); new Gates().on('arrow-field');
      theirs('package-wrapper');
      run();
      { const CONSTANT = 'shadowed'; wf.patched(CONSTANT); }
      { const patched = (id: string) => id; patched('no-local'); ({ patched }).patched('no-method'); }
      input.patched('no-unknown');
      input.seen.has('no-set');
      wf.patched(\`tenant-\${input.tenant}\`);
      input.ids.forEach(wf.deprecatePatch);
      let step = 1;
      gate('step-' + step++);
    }
    export async function fromArgument(id: string) { wf.patched('argument-' + id); }`,
};

test('finds every gate, through constants, imports, wrappers and packages, and nothing else', async () => {
  const args = ['patches', 'histories', '--workflows', 'src/workflows.ts', '--allow-empty'];
  const { report, exitCode } = await runCliJson(createProject({ files: { ...files, 'histories/.keep': '' } }), args);
  const formatLocation = ({ source, package: owner }) =>
    source?.line ?? `${owner.name}@${owner.version} ${owner.file}:${owner.line}`;
  expect(Object.fromEntries(report.patches.map(({ id, calls }) => [id, ...calls.map(formatLocation)]))).toEqual({
    renamed: 10,
    constant: 11,
    'enum-member': 12,
    'object-key': 13,
    'default-export': 14,
    'built-v2': 15,
    optional: 16,
    either: 17,
    or: 17,
    'loop-1': 19,
    'loop-2': 19,
    star: 20,
    'constant-template': 21,
    wrapper: 22,
    'twice-wrapped': 23,
    'static-field': 24,
    'default-argument': 25,
    'arrow-field': 25,
    'package-wrapper': 26,
    'in-package': 'gatekeeper@1.2.3 index.js:7',
    shadowed: 28,
  });
  expect(report.computed.map(({ call, pattern, source }) => `${call} ${pattern} ${source.line}`)).toEqual([
    'patched tenant-* 32',
    'deprecatePatch * 33',
    'patched step-* 35',
    'patched argument-* 37',
  ]);
  expect(new Set(report.patches.map(({ next }) => next))).toEqual(new Set(['keep']));
  expect(exitCode).toBe(0);
});
