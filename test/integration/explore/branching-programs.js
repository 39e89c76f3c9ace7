// Random workflows with typed inputs, results and signals, each with one breaking edit on a random branch.
// Every condition reads a value of its own, so every branch is reachable.

const MAX_DEPTH = 3;
const TIERS = ['basic', 'silver', 'gold', 'platinum'];

/** A seeded generator (mulberry32) of integers below `limit`. */
function createRandom(seed) {
  let state = seed;
  return (limit) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) % limit;
  };
}

/** Each returns a type, and a condition on a value of that type. */
const CONDITIONS = [
  (value, random) => ['number', `${value} > ${100 + random(90_000)}`],
  (value, random) => ['number', `${value} === ${3 + random(900)}`],
  (value, random) => ['number', ((min) => `${value} >= ${min} && ${value} < ${min + 50}`)(200 + random(5000))],
  (value) => ['boolean', `!${value}`],
  (value, random) => [TIERS.map((tier) => `'${tier}'`).join(' | '), `${value} === '${TIERS[random(TIERS.length)]}'`],
  (value, random) => ['string', `${value}.startsWith('eu-${random(99)}')`],
  (value, random) => ['string[]', `${value}.includes('tag${random(99)}')`],
  (value, random) => ['{ sku: string }[]', `${value}.length > ${1 + random(3)}`],
  (value, random) => ['{ code: string } | undefined', `${value}?.code === 'SAVE${random(99)}'`],
  (value, random) => ['{ price: number }[]', `${value}.some((item) => item.price > ${500 + random(5000)})`],
];

/** Each takes the two calls that begin a block, and returns statements that break runs which have made them. */
const EDITS = {
  'added activity': ([first, second]) => [first, 'await act.added();', second],
  'added timer': ([first, second]) => ["await sleep('5s');", first, second],
  'removed activity': ([, second]) => [second],
  'renamed activity': ([first]) => [first, 'await act.renamed();'],
  'swapped activities': ([first, second]) => [second, first],
  'activity replaced by a timer': ([, second]) => ["await sleep('1s');", second],
};

function generateProgram(random) {
  const pick = (items) => items[random(items.length)];
  const [inputFields, activityMembers, branches] = [[], [], []];
  let nextId = 0;

  function addActivity(resultType = 'void') {
    const name = `step${nextId++}`;
    activityMembers.push(`${name}(): Promise<${resultType}>;`);
    return `act.${name}()`;
  }
  function addInputField(createField) {
    const name = `field${nextId++}`;
    const [type, expression] = createField(`input.${name}`, random);
    inputFields.push(`${name}: ${type};`);
    return expression;
  }
  /** The text has a placeholder for the block's first two calls, which an edit may change. */
  function generateBlock(path) {
    const index = branches.push({ path, calls: [`await ${addActivity()};`, `await ${addActivity()};`] }) - 1;
    const isNested = path.length < MAX_DEPTH && random(2) === 0;
    return `{\n@${index}@\n${isNested ? generateStatement(path) : ''}\n}`;
  }
  function generateStatement(path) {
    const id = nextId++;
    const generateBranch = (label) => generateBlock([...path, label]);
    const [type, condition] = pick(CONDITIONS)(`value${id}`, random);
    return pick([
      () => `if (${addInputField(pick(CONDITIONS))}) ${generateBranch('input')} else ${generateBranch('else')}`,
      () => `const value${id} = await ${addActivity(type)};\nif (${condition}) ${generateBranch('result')}`,
      () => `const received${id}: (${type})[] = [];
        setHandler(defineSignal<[${type}]>('signal${id}'), (value) => void received${id}.push(value));
        if (await condition(() => received${id}.length > 0, '${1 + random(48)}h')) {
          const value${id} = received${id}[0];
          if (${condition}) ${generateBranch('signal payload')}
        } else ${generateBranch('timeout')}`,
      () => `let count${id} = 0;
        setHandler(defineSignal('signal${id}'), () => void count${id}++);
        await condition(() => count${id} >= 3, '1d');
        if (count${id} === ${2 + random(2)}) ${generateBranch('signal count')}`,
      () => `const undo${id}: (() => Promise<void>)[] = [];
        try {
          await ${addActivity()};
          undo${id}.push(async () => ${generateBranch('compensation')});
          await ${addActivity()};
        } catch (error) {
          if (!(error instanceof ActivityFailure)) throw error;
          for (const compensate of undo${id}.reverse()) await compensate();
        }`,
      () => `for (const value${id} of ${addInputField((field) => [`(${type})[]`, field])}) {
          if (${condition}) ${generateBranch('loop item')}
        }`,
      () => `for (let attempt = 0; attempt < 4; attempt++) {
          if ((await ${addActivity("'done' | 'pending'")}) === 'done') break;
          if (attempt === ${1 + random(2)}) ${generateBranch('loop iteration')}
        }`,
      () =>
        `if (await Promise.race([${addActivity()}.then(() => false), sleep('30s').then(() => true)])) ${generateBranch('race')}`,
    ])();
  }

  const body = Array.from({ length: 2 + random(2) }, () => generateStatement([])).join('\n');
  const [editedBranch, editName] = [pick(branches), pick(Object.keys(EDITS))];
  const [oldCode, newCode] = [editedBranch.calls.join(' '), EDITS[editName](editedBranch.calls).join(' ')];
  const renderWorkflow = (
    name,
    editedCode,
  ) => `export async function ${name}(input: { ${inputFields.join(' ')} }): Promise<void> {
    const act = proxyActivities<{ ${activityMembers.join(' ')} added(): Promise<void>; renamed(): Promise<void>; finish(): Promise<void> }>(OPTIONS);
    ${body.replace(/@(\d+)@/g, (_, index) => (branches[index] === editedBranch ? editedCode : branches[index].calls.join(' ')))}
    await act.finish();
  }`;
  return {
    description: `${editName} in ${editedBranch.path.join(' > ')}`,
    renderOld: (name) => renderWorkflow(name, oldCode),
    renderBreaking: (name) => renderWorkflow(name, newCode),
    renderHarmless: (name) => renderWorkflow(name, `void Date.now(); ${oldCode}`),
    renderGated: (name) => renderWorkflow(name, `if (patched('edit')) { ${newCode} } else { ${oldCode} }`),
  };
}

/**
 * Two versions of one workflows module. Each program `N` is exported as `breakingN`; the last `safeCount` also as
 * `gatedN`, `harmlessN` and `unchangedN`.
 */
export function generateModules({ seed, programCount, safeCount }) {
  const random = createRandom(seed);
  const header = `import { ActivityFailure, condition, defineSignal, patched, proxyActivities, setHandler, sleep } from '@temporalio/workflow';
    const OPTIONS = { startToCloseTimeout: '1m', retry: { maximumAttempts: 3 } } as const;`;
  const [before, after, descriptions] = [[header], [header], {}];
  for (let index = 0; index < programCount; index++) {
    const { description, renderOld, renderBreaking, renderGated, renderHarmless } = generateProgram(random);
    const versions = {
      breaking: renderBreaking,
      ...(index >= programCount - safeCount && { gated: renderGated, harmless: renderHarmless, unchanged: renderOld }),
    };
    for (const [prefix, renderNew] of Object.entries(versions)) {
      before.push(renderOld(prefix + index));
      after.push(renderNew(prefix + index));
      descriptions[prefix + index] = description;
    }
  }
  return { before: before.join('\n\n'), after: after.join('\n\n'), descriptions };
}
