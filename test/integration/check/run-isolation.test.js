// The replays of one process share a sandbox. No replay may observe an earlier one.
import fs from 'node:fs';
import path from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { createProject, getFixturePath, runCliJson, writeFiles } from '../../project.js';

const HISTORY = fs.readFileSync(getFixturePath('changes/histories/neverPickedUp.json'), 'utf8');
const RUN_COUNT = 3;
const ZOD_MESSAGE = 'z.string().safeParse(1).error.issues[0].message';

/** By workflow type: an expression that is true if a run sees an earlier run's change, and the change. */
const MUTATIONS = {
  moduleVariable: ['counter > 0', 'counter++'],
  globalVariable: ['globalThis.leaked', 'globalThis.leaked = true'],
  zodConfig: [
    `${ZOD_MESSAGE} === 'leaked'`,
    "const { config: configure } = z; configure({ customError: () => 'leaked' })",
  ],
  zodLocale: [`!${ZOD_MESSAGE}.startsWith('Invalid')`, 'z.config(z.locales.fr())'],
  zodRegistry: ["z.globalRegistry._idmap.has('leaked')", "z.string().meta({ id: 'leaked' })"],
  zod3Method: ["z3.string().trim() === 'leaked'", "z3.ZodString.prototype.trim = () => 'leaked'"],
  zod3ErrorMap: [
    "z3.string().safeParse(1).error.issues[0].message === 'leaked'",
    "z3.setErrorMap(() => ({ message: 'leaked' }))",
  ],
  newBuiltinMethod: ['[].leaked', 'Array.prototype.leaked = true'],
  replacedBuiltinMethod: ["'a'.bold() === 'leaked'", "String.prototype.bold = () => 'leaked'"],
  deletedBuiltinMethod: ["!''.blink", 'delete String.prototype.blink'],
  intrinsicPrototype: ['new Map().keys().leaked', 'Object.getPrototypeOf(new Map().keys()).leaked = true'],
  namespacedPrototype: ['Intl.Collator.prototype.leaked', 'Intl.Collator.prototype.leaked = true'],
  hostPrototype: ['URL.prototype.leaked', 'URL.prototype.leaked = true'],
  sdkPrototype: ['new wf.CancellationScope().leaked', 'wf.CancellationScope.prototype.leaked = true'],
  // Not a leak: it shows that zod is still shared after all of the above, which is what makes replays of it fast.
  zodIsShared: ["[...__TEMPORAL_ACTIVATOR__.moduleCache.keys()].some((id) => id.includes('/zod/'))", 'z.iso.date()'],
  zodNewMethod: ['z.string().leaked', 'z.ZodString.prototype.leaked = () => true'],
  permanentProperty: ['new Set().leaked', "Object.defineProperty(Set.prototype, 'leaked', { value: true })"],
  permanentGlobal: ['globalThis.permanent', "Object.defineProperty(globalThis, 'permanent', { value: true })"],
};

/** Runs of each type that no worker has started, named so that they replay in the order of `types`. */
function createHistoryFiles(types) {
  return Object.fromEntries(
    types
      .flatMap((type) => Array(RUN_COUNT).fill(HISTORY.replaceAll('neverPickedUp', type)))
      .map((history, index) => [`histories/${String(index).padStart(3, '0')}.json`, history]),
  );
}

const listFailures = ({ results }) =>
  results
    .filter(({ status }) => status !== 'unchecked')
    .map(({ build, workflowType, findings }) => [build, workflowType, findings[0].message]);

test('a change to a prototype, a global or zod does not reach the next replay', async () => {
  const workflows = Object.entries(MUTATIONS).map(
    ([type, [hasLeaked, mutate]]) =>
      `export async function ${type}() { if (${hasLeaked}) throw new Error('leaked'); ${mutate}; }`,
  );
  const imports = ["* as wf from '@temporalio/workflow'", "{ z } from 'zod'", "{ z as z3 } from 'zod/v3'"];
  const directory = createProject({
    files: {
      ...createHistoryFiles(Object.keys(MUTATIONS)),
      'workflows.js': [...imports.map((clause) => `import ${clause};`), 'let counter = 0;', ...workflows].join('\n'),
    },
  });
  const { report } = await runCliJson(directory, ['histories', '--workflows', 'workflows.js', '--concurrency', '1']);
  expect(listFailures(report)).toEqual([]);
  expect(report.results).toHaveLength(RUN_COUNT * workflows.length);
});

test("each replay gets its own context if the bundle shares the project's modules between runs", async () => {
  const directory = createProject({
    files: {
      ...createHistoryFiles(['countRuns']),
      'counter.js': 'let count = 0;\nexport const increment = () => ++count;',
      'workflows.js':
        "import { increment } from './counter.js';\nexport async function countRuns() { if (increment() > 1) throw new Error('leaked'); }",
      'replay-check.config.mjs':
        "export default { builds: { preloaded: { bundle: 'preloaded.js' }, sharedCache: { bundle: 'shared-cache.js' } } };",
    },
  });
  const { code } = await bundleWorkflowCode({
    workflowsPath: path.join(directory, 'workflows.js'),
    preloadModules: [path.join(directory, 'counter.js')],
    logger: new DefaultLogger('ERROR'),
  });
  // What SDK 1.18.1 produces with webpack 5.108.4.
  const sharedCacheCode = code.replace('cache__ = globalThis.__webpack_module_cache__', 'cache__ = {}');
  writeFiles(directory, { 'preloaded.js': code, 'shared-cache.js': sharedCacheCode });

  const { report } = await runCliJson(directory, ['histories', '--concurrency', '1']);
  expect(listFailures(report)).toEqual([]);
  expect(report.results).toHaveLength(2 * RUN_COUNT);
  expect(report.builds.map(({ warnings }) => warnings)).toEqual([[], [expect.stringContaining('share module state')]]);
});
