// Random workflows: a tree of statements, its source code, and edits to it.
import * as fc from 'fast-check';

const VALUES = [
  'undefined',
  'null',
  '0',
  '-1.5',
  "''",
  "'héllo ✓ \\u{1F600} \\ud800'",
  '[]',
  '{}',
  '[undefined, [null]]',
  "{ b: 1, a: { 'x.y': [true] }, 7: 'seven' }",
  'new Uint8Array([0, 255, 10])',
  "{ metadata: { encoding: 'x' }, data: 'mine' }",
  'JSON.parse(\'{"__proto__": 1}\')',
  'new Date()',
  'Date.now()',
  'Math.random()',
  'wf.uuid4()',
  "new Error('here').stack",
  "'x'.repeat(5000)",
  '{ ...wf.workflowInfo() }',
  'signalCount',
];
const ACTIVITY_OPTIONS = [
  "startToCloseTimeout: '1m'",
  "scheduleToCloseTimeout: '2h'",
  "startToCloseTimeout: '3h', scheduleToCloseTimeout: '5m', heartbeatTimeout: '9h'",
  "startToCloseTimeout: 61_500.5, scheduleToStartTimeout: '2h', retry: { initialInterval: 20 }",
  "startToCloseTimeout: '1m', retry: { maximumAttempts: 2, backoffCoefficient: 1.5, nonRetryableErrorTypes: ['B', 'A'] }, summary: 'a call'",
  "startToCloseTimeout: '1m', priority: { priorityKey: 2 }",
];
const CHILD_OPTIONS = [
  '',
  "workflowExecutionTimeout: '1h'",
  "workflowRunTimeout: '5s', workflowTaskTimeout: '20s'",
  "retry: { maximumAttempts: 2 }, parentClosePolicy: 'ABANDON'",
  "memo: { from: 'parent' }, searchAttributes: { Tier: ['gold'] }, workflowIdReusePolicy: 'REJECT_DUPLICATE'",
];
const CANCELLATIONS = ['TRY_CANCEL', 'WAIT_CANCELLATION_COMPLETED', 'ABANDON'];
const LOG_METHODS = ['wf.log.info', 'wf.log.trace', 'wf.proxySinks<any>().audit.record'];
/** A worker completes these, with its larger stack and within its execution timeout. */
const HEAVY_CODE = [
  'recurse(25_000);',
  'for (let i = 0; i < 6000; i++) await Promise.resolve(i);',
  'for (let i = 0, sum = 0; i < 100_000; i++) sum += Math.sqrt(i);',
];
const FAILING_CODE = [
  "wf.log.info('order', { total: () => 3 });",
  'wf.proxySinks<any>().audit.record([Promise.resolve()]);',
  '(undefined as any).id;',
  'recurse(Infinity);',
];

const pickFrom = (list) => fc.constantFrom(...list);
const createNode = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), ...fields });
const value = pickFrom(VALUES);

const { statement } = fc.letrec((tie) => {
  const block = fc.array(tie('statement'), { minLength: 1, maxLength: 3 });
  const activity = createNode('activity', {
    value,
    options: pickFrom(ACTIVITY_OPTIONS),
    cancellation: pickFrom(CANCELLATIONS),
  });
  const leaf = fc.oneof(
    { weight: 5, arbitrary: activity },
    createNode('retried'),
    createNode('failing'),
    createNode('timedOut'),
    { weight: 2, arbitrary: createNode('local', { value }) },
    createNode('localRetried'),
    createNode('localSlow'),
    { weight: 2, arbitrary: createNode('timer', { ms: pickFrom([0, 1, 30, 70.5]) }) },
    createNode('signal'),
    createNode('conditionTimeout'),
    {
      weight: 2,
      arbitrary: createNode('child', {
        value,
        options: pickFrom(CHILD_OPTIONS),
        cancellation: pickFrom(CANCELLATIONS),
      }),
    },
    createNode('signalledChild', { value }),
    createNode('missing'),
    createNode('memo', { value }),
    createNode('attribute', { typed: fc.boolean() }),
    createNode('deprecated'),
    { weight: 2, arbitrary: createNode('log', { value, method: pickFrom(LOG_METHODS) }) },
    createNode('heavy', { code: pickFrom(HEAVY_CODE) }),
    createNode('failsUntilSignal'),
    createNode('failsAlways', { code: pickFrom(FAILING_CODE) }),
  );
  return {
    statement: fc.oneof(
      { maxDepth: 2, depthSize: 'small' },
      { weight: 6, arbitrary: leaf },
      createNode('all', { branches: fc.array(block, { minLength: 2, maxLength: 3 }) }),
      createNode('race', { branches: fc.array(block, { minLength: 2, maxLength: 2 }) }),
      createNode('cancelAtOnce', { branches: fc.tuple(block) }),
      createNode('deadline', { ms: pickFrom([1, 60, 5000]), branches: fc.tuple(block) }),
      createNode('floating', { branches: fc.tuple(block) }),
      createNode('gate', { branches: fc.tuple(block, block) }),
    ),
  };
});

const program = fc.record({
  body: fc.array(statement, { minLength: 2, maxLength: 5 }),
  ending: pickFrom(['return', 'return', 'fail', 'continue', 'cancelled', 'terminated', 'waiting']),
  value,
  runTimeout: pickFrom([undefined, '1h']),
});

/** Programs whose statements each have a `tag` of their own. */
export async function samplePrograms(seed, count) {
  let tagCount = 0;
  const addTags = (child) => ({
    ...child,
    tag: `tag${tagCount++}x`,
    branches: child.branches?.map((branch) => branch.map(addTags)),
  });
  const samples = await fc.sample(program, { seed, numRuns: count });
  return samples.map((sample, index) => ({ ...sample, name: `generated${index}`, body: sample.body.map(addTags) }));
}

export const listStatements = (block) =>
  block.flatMap((child) => [child, ...(child.branches ?? []).flatMap(listStatements)]);

/** Edits of one activity call. */
export const MUTATIONS = {
  input: (call) => call.replace(/\.echo\(/, ".echo('more', "),
  renamed: (call) => call.replace('.echo(', '.other('),
  removed: () => ';',
  added: (call) => `await singleAttempt.other(); ${call}`,
  timer: (call) => `await wf.sleep('9 days'); ${call}`,
  option: (call) => call.replace('cancellationType', "taskQueue: 'elsewhere', cancellationType"),
  local: (call) => call.replace('proxyActivities', 'proxyLocalActivities'),
};

function generateStatement(statement, mutation) {
  const [first, second] = (statement.branches ?? []).map((branch) =>
    branch.map((child) => generateStatement(child, mutation)).join('\n'),
  );
  const all = (statement.branches ?? [])
    .map(
      (branch) =>
        `ignoreFailure(async () => {\n${branch.map((child) => generateStatement(child, mutation)).join('\n')}\n})`,
    )
    .join(', ');
  const call = `await wf.proxyActivities<any>({ ${statement.options}, cancellationType: '${statement.cancellation}' }).echo('${statement.tag}', ${statement.value});`;
  return {
    activity: mutation?.tag === statement.tag ? MUTATIONS[mutation.kind](call) : call,
    retried: "await wf.proxyActivities<any>({ startToCloseTimeout: '1m', retry: { initialInterval: 5 } }).flaky();",
    failing: 'await ignoreFailure(() => singleAttempt.fail());',
    timedOut:
      "await ignoreFailure(() => wf.proxyActivities<any>({ scheduleToCloseTimeout: 80, taskQueue: 'nobody' }).echo());",
    local: `await local.echo(${statement.value});`,
    localRetried:
      "await wf.proxyLocalActivities<any>({ startToCloseTimeout: '1m', localRetryThreshold: 1, retry: { initialInterval: 20 } }).flaky();",
    localSlow: 'await local.slow();',
    timer: `await wf.sleep(${statement.ms});`,
    signal: '{ const before = signalCount; await wf.condition(() => signalCount > before); }',
    conditionTimeout: "{ const before = signalCount; await wf.condition(() => signalCount > before, '1h'); }",
    child: `await wf.executeChild('echoChild', { args: [${statement.value}], cancellationType: '${statement.cancellation}', ${statement.options} });`,
    signalledChild: `{ const child = await wf.startChild('listener'); await child.signal('go', ${statement.value}); await child.result(); }`,
    missing:
      "{ const missing = wf.getExternalWorkflowHandle('nobody'); await ignoreFailure(() => missing.signal('hello', 1)); await ignoreFailure(() => missing.cancel()); }",
    memo: `wf.upsertMemo({ ${statement.tag}: ${statement.value} });`,
    attribute: statement.typed
      ? `wf.upsertSearchAttributes([{ key: { name: 'Tier', type: 'KEYWORD' }, value: '${statement.tag}' }]);`
      : `wf.upsertSearchAttributes({ Tier: ['${statement.tag}'] });`,
    deprecated: `wf.deprecatePatch('${statement.tag}');`,
    log: `${statement.method}('message', { value: ${statement.value} });`,
    heavy: statement.code,
    // The timer starts a new task, so that the failure does not depend on a local activity, which a check never runs.
    failsUntilSignal:
      "{ const before = signalCount; await wf.sleep(1); if (signalCount === before) throw new Error('no signal yet'); }",
    failsAlways: `await wf.sleep(1); ${statement.code}`,
    all: `await Promise.all([${all}]);`,
    race: `{ const scope = new wf.CancellationScope(); await scope.run(() => Promise.race([${all}])); scope.cancel(); }`,
    cancelAtOnce: `{ const scope = new wf.CancellationScope(); const work = scope.run(() => ${all}); scope.cancel(); await work; }`,
    deadline: `await ignoreFailure(() => wf.CancellationScope.withTimeout(${statement.ms}, async () => {\n${first}\n}));`,
    floating: `void ${all};`,
    gate: `if (wf.patched('${statement.tag}')) {\n${first}\n} else {\n${second}\n}`,
  }[statement.kind];
}

const PRELUDE = `import * as wf from '@temporalio/workflow';
const singleAttempt = wf.proxyActivities<any>({ startToCloseTimeout: '1m', retry: { maximumAttempts: 1 } });
const local = wf.proxyLocalActivities<any>({ startToCloseTimeout: '1m' });
let signalCount = 0;
let atEnd = false;
const recurse = (depth: number): number => (depth > 0 ? 1 + recurse(depth - 1) : 0);
async function ignoreFailure(work: () => Promise<unknown>) {
  try { await work(); } catch (error) { if (!(error instanceof wf.TemporalFailure)) throw error; }
}
function setHandlers() {
  wf.setHandler(wf.defineSignal('increment'), () => void signalCount++);
  wf.setHandler(wf.defineQuery('atEnd'), () => { wf.log.debug('query', { atEnd }); return atEnd; });
  wf.setHandler(wf.defineUpdate<unknown, [number]>('work'), async (n) => {
    if (n === 1) throw wf.ApplicationFailure.create({ message: 'refused', details: [{ n }] });
    return n === 2 ? await singleAttempt.echo(n) : signalCount;
  }, { validator: (n) => { if (n < 0) throw new Error('negative'); } });
}
export const echoChild = async (input: unknown) => input;
export async function listener() {
  let go = false;
  wf.setHandler(wf.defineSignal('go'), () => void (go = true));
  await wf.condition(() => go);
}
`;

/** The module that exports the programs. `mutations` maps a program's name to `{ tag, kind }`. */
export function generateModule(programs, mutations = {}) {
  const waitCode =
    'atEnd = true; try { await wf.sleep("30 days"); } finally { await wf.CancellationScope.nonCancellable(() => singleAttempt.echo()); }';
  const workflows = programs.map(({ name, body, ending, value }) => {
    const endings = {
      return: `return ${value};`,
      fail: `try { await singleAttempt.fail(); } catch (cause) { throw wf.ApplicationFailure.create({ message: 'gave up', cause: cause as Error, details: [${value}] }); }`,
      continue: `await wf.makeContinueAsNewFunc({ workflowType: 'echoChild' })(${value});`,
    };
    return `export async function ${name}() {\nsetHandlers();\n${body.map((child) => generateStatement(child, mutations[name])).join('\n')}\n${endings[ending] ?? waitCode}\n}`;
  });
  return PRELUDE + workflows.join('\n');
}
