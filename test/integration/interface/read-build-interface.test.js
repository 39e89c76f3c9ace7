import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatSchema } from '../../../dist/core/interface/format-schema.js';
import { findArgumentMismatch } from '../../../dist/core/interface/schema-mismatch.js';
import { findTypeErrors, readBuildInterface } from '../../../dist/harness/interface/read-build-interface.js';
import { createProject, getFixturePath, writeFiles } from '../../project.js';

const readInterface = (root, workflows, workerOptions) =>
  readBuildInterface({
    root,
    workflows: path.join(root, workflows),
    workerOptions: workerOptions && path.join(root, workerOptions),
  });

function formatDeclarations(buildInterface, key) {
  const format = (schemaId) => formatSchema(schemaId, buildInterface.schemas);
  return buildInterface[key].map(({ name = '?', parameters, rest, result }) => {
    const list = parameters.map(
      (parameter) => `${parameter.name}${parameter.optional ? '?' : ''}: ${format(parameter.schema)}`,
    );
    return `${name}(${[...list, ...(rest === undefined ? [] : [`...${format(rest)}`])].join(', ')}): ${format(result)}`;
  });
}

describe('TypeScript with removed compiler options and an unresolved import', async () => {
  const buildInterface = await readInterface(
    createProject({ from: getFixturePath('interface/typescript') }),
    'src/workflows.ts',
    'src/worker-options.ts',
  );

  test('workflows', () => {
    expect(formatDeclarations(buildInterface, 'workflows')).toMatchInlineSnapshot(`
      [
        "arrow(arguments[0]: { id: string }): string[]",
        "branded(_id: string): undefined",
        "builtIns(_at: Date, _index: Map<string, number>, _tags: Set<string>, _data: Uint8Array): undefined",
        "enumerated(_priority: 0 | 1, _urgent?: boolean | undefined): undefined",
        "generic(first: { id: string }, _second: any): { id: string }",
        "instance(_price: { amount: number }, _totals: { [key: string]: number }): undefined",
        "mapped(_order: { total: number; coupon: null | string }, _limits: { eu?: undefined | number; us?: undefined | number }): undefined",
        "order(id: string): undefined",
        "recursive(_tree: { children: { children: … }[] }): undefined",
        "timed(_timeout: Duration | number, _key: \`user-\${number}\`): undefined",
        "unbounded(_value: { next: { next: { next: … } } }): undefined",
        "unresolved(_value: any, _tenant: { tenantId: string }): undefined",
        "variadic(_first: string, count: number, ...boolean): undefined",
      ]
    `);
    expect(buildInterface.nonWorkflowExports).toEqual(['LIMIT', 'OrderError', 'synchronousHelper', 'withRetry']);
    expect(buildInterface.workflows.find(({ name }) => name === 'order').source).toEqual({
      file: 'src/workflows.ts',
      line: 24,
    });
  });

  test('activities', () => {
    expect(formatDeclarations(buildInterface, 'activities')).toMatchInlineSnapshot(`
      [
        "charge(order: { total: number }, attempt?: number): { paid: boolean }",
        "greet(name: string): string",
        "send(...string): undefined",
        "count(sku: string): number",
        "post(amount: number): boolean",
      ]
    `);
    expect(formatDeclarations(buildInterface, 'activityImplementations')).toMatchInlineSnapshot(`
      [
        "greet(name: string): string",
        "charge(order: { total: number }, attempt?: number): { paid: boolean }",
      ]
    `);
  });

  test('handlers', () => {
    expect(
      ['signals', 'updates', 'queries'].map((key) => formatDeclarations(buildInterface, key)),
    ).toMatchInlineSnapshot(`
      [
        [
          "approve(approver: string, note?: undefined | string): undefined",
          "cancel-order(_reason: string): undefined",
          "?(_count: number): undefined",
        ],
        [
          "order.add(_item: { sku: string }): number",
        ],
        [
          "get-status(): { id: string }",
        ],
      ]
    `);
  });

  test('child workflows and Nexus operations', () => {
    expect(
      ['children', 'nexusOperations'].map((key) => formatDeclarations(buildInterface, key)),
    ).toMatchInlineSnapshot(`
      [
        [
          "arrow(arguments[0]: { id: string }): string[]",
          "branded(_id: string): undefined",
          "external(count: number): string",
        ],
        [
          "payments.authorize(input: { amount: number }): string",
          "payments.refund-v2(input: string): undefined",
        ],
      ]
    `);
  });

  test('a type that expands without end is cut off', () => {
    expect(buildInterface.schemas.length).toBeLessThan(100);
  });
});

test('CommonJS without a tsconfig', async () => {
  const buildInterface = await readInterface(
    createProject({ from: getFixturePath('interface/javascript') }),
    'workflows.cjs',
    'worker-options.mjs',
  );
  expect(
    ['workflows', 'signals', 'activities', 'activityImplementations'].map((key) =>
      formatDeclarations(buildInterface, key),
    ),
  ).toMatchInlineSnapshot(`
    [
      [
        "transfer(request: { account: string }, retries?: number, previous?: any, extra?: any): undefined",
      ],
      [
        "deposit(amount: any): any",
      ],
      [],
      [
        "debit(arguments[0]: { account: any; amount: any }): string",
      ],
    ]
  `);
  const { activityImplementations, workflows, schemas } = buildInterface;
  expect(findArgumentMismatch(['account-1', 5], activityImplementations[0], schemas)).toMatchObject({
    actual: 'string',
  });
  expect(findArgumentMismatch([{ account: null }], workflows[0], schemas)).toBeUndefined();
});

test('the cache is used until a file that the compiler read or looked for changes', async () => {
  const root = createProject({
    files: { 'workflows.ts': "import type { Id } from './id';\nexport async function run(id: Id) {}" },
    modules: null,
  });
  const readSignature = async () => formatDeclarations(await readInterface(root, 'workflows.ts'), 'workflows')[0];
  expect(await readSignature()).toBe('run(id: any): undefined');

  const entries = fs.globSync(path.join(process.env.REPLAY_CHECK_CACHE_DIR, 'interfaces/*'));
  const entry = entries.find((file) => fs.readFileSync(file, 'utf8').includes(root));
  fs.writeFileSync(entry, fs.readFileSync(entry, 'utf8').replace('"run"', '"cached"'));
  expect(await readSignature()).toBe('cached(id: any): undefined');

  writeFiles(root, { 'id.ts': 'export type Id = string;' });
  expect(await readSignature()).toBe('run(id: string): undefined');
  writeFiles(root, { 'id.ts': 'export type Id = number;' });
  expect(await readSignature()).toBe('run(id: number): undefined');
  fs.writeFileSync(entry, '{"buildInterface":');
  expect(await readSignature()).toBe('run(id: number): undefined');
});

test('a tsconfig that is not JSON is ignored', async () => {
  const root = createProject({
    files: { 'tsconfig.json': '{ "extends": ', 'workflows.ts': 'export default async (id: string) => id;' },
    modules: null,
  });
  expect(formatDeclarations(await readInterface(root, 'workflows.ts'), 'workflows')).toEqual([
    'default(id: string): string',
  ]);
});

test('a prebuilt bundle has an empty interface', async () => {
  expect((await readBuildInterface({ root: createProject(), bundle: 'bundle.js' })).workflows).toEqual([]);
});

test('source overrides replace the files on disk, for types and for type errors', async () => {
  const root = createProject({
    files: { 'tsconfig.json': '{ "compilerOptions": { "noUnusedLocals": true } }', 'workflows.ts': 'export {};' },
    modules: null,
  });
  const workflows = path.join(root, 'workflows.ts');
  const source = '// é 😀\nexport async function run(id: string, untyped) {\n  const total: number = id;\n}';
  const build = { root, workflows, sourceOverrides: { [workflows]: source } };
  expect(formatDeclarations(await readBuildInterface(build), 'workflows')).toEqual([
    'run(id: string, untyped: any): undefined',
  ]);
  expect(await findTypeErrors(build, [workflows, path.join(root, 'absent.ts')])).toEqual([
    { file: workflows, line: 3, code: 2322, message: "Type 'string' is not assignable to type 'number'." },
    { file: workflows, line: 3, code: 6133, message: "'total' is declared but its value is never read." },
  ]);
});
