import { expect, test } from 'vitest';
import { findPendingActivityProblems } from '../../../src/core/continuation/pending-activities.js';
import { createBuildInterface, createDeclaration, createSchemaTable } from '../simulation/schema-builders.js';

const { schemas, addSchema, addObject, createProperties } = createSchemaTable();
const declareDebit = (schemaId) => createDeclaration('debit', { parameters: createProperties({ request: schemaId }) });
const [OLD, NEW] = [declareDebit(addSchema('string')), declareDebit(addObject({ account: 0 }))];
const OTHER = createDeclaration('credit');
const createHost = (activityNames, activities = [], activityImplementations = []) => ({
  buildInterface: createBuildInterface({ schemas, activities, activityImplementations }),
  activityNames,
  taskQueue: 'orders',
});

test.each([
  ['is not registered', {}, createHost(['credit']), undefined, ['activity-missing']],
  ['is no longer registered', {}, createHost(['credit']), createHost(['debit']), ['activity-missing']],
  ['is not registered on the baseline either', {}, createHost(['credit']), createHost(['credit']), []],
  ['is on the task queue of another worker', { taskQueue: 'billing' }, createHost(['credit']), undefined, []],
  [
    'is no longer declared, with no worker options',
    {},
    createHost(undefined, [OTHER]),
    createHost(undefined, [OLD]),
    ['activity-missing'],
  ],
  ['is not declared, with no worker options and no baseline', {}, createHost(undefined, [OTHER]), undefined, []],
  [
    'has an input of the old type',
    {},
    createHost(['debit'], [NEW]),
    createHost(['debit'], [OLD]),
    ['activity-input-outdated'],
  ],
  [
    'has an input that fits its proxy and not its implementation',
    {},
    createHost(['debit'], [OLD], [NEW]),
    undefined,
    ['activity-input-outdated'],
  ],
  ['has an input that one overload accepts', {}, createHost(['debit'], [NEW, OLD]), undefined, []],
  [
    'has an input that did not fit the baseline either',
    {},
    createHost(['debit'], [NEW]),
    createHost(['debit'], [NEW]),
    [],
  ],
  ['has an input that needs a custom converter', { input: undefined }, createHost(['debit'], [NEW]), undefined, []],
])('a pending activity that %s', (_, overrides, build, baseline, expectedKinds) => {
  const pendingActivities = [{ name: 'debit', eventId: 5, input: ['account-1'], ...overrides }];
  const findings = findPendingActivityProblems({ pendingActivities, taskQueue: 'orders' }, build, baseline);
  expect(findings.map(({ kind }) => kind)).toEqual(expectedKinds);
});
