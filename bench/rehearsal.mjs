// A rehearsal against the recording of one scenario, and against itself.
import fs from 'node:fs';
import path from 'node:path';
import { resolveDevServerPath } from '../test/dev-server.js';
import {
  CLI_PATH,
  createCostRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
  REPOSITORY_ROOT,
} from './measure.mjs';

const SCENARIO_COUNT = 10;
const POINT_COUNT = 5;
const REPEAT_COUNT = 20;

const createWorkflows = (change) => `
import * as wf from '@temporalio/workflow';
const act = wf.proxyActivities({ startToCloseTimeout: '1 minute' });

export async function order(id) {
  await act.step('reserve', id);
  await new Promise((resolve) => wf.setHandler(wf.defineSignal('approve'), resolve));
  await act.step(${change}, id);
  await wf.sleep('1 day');
  return act.step('ship', id);
}`;

function createProject() {
  const directory = createTempDirectory();
  const createScenario = (id) => ({
    workflow: 'order',
    args: [id],
    steps: [{ signal: 'approve' }],
    shortenTimers: true,
  });
  const config = {
    workerOptions: 'options.mjs',
    realActivities: true,
    builds: { before: { workflows: 'before.js' }, after: { workflows: 'after.js' } },
    scenarios: Object.fromEntries(
      Array.from({ length: SCENARIO_COUNT }, (_, id) => [`order-${id}`, createScenario(id)]),
    ),
  };
  const files = {
    'before.js': createWorkflows("'charge'"),
    'after.js': createWorkflows("wf.patched('invoices') ? 'invoice' : 'charge'"),
    'options.mjs': "export default { activities: { step: async (...words) => words.join(' ') } };",
    'replay-check.config.mjs': `export default ${JSON.stringify(config)};`,
  };
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(directory, name), text);
  fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(directory, 'node_modules'), 'junction');
  return directory;
}

/** All of a report that two rehearsals must agree on. */
function serializeVerdicts({ stdout }) {
  const { exit, verdict, declining, rehearsals } = JSON.parse(stdout);
  const switches = rehearsals.map(({ scenario, direction, point, outcome, matches, markers, faults, warnings }) => [
    [scenario, direction, point, outcome],
    [matches, markers, faults, warnings],
  ]);
  return JSON.stringify([exit, verdict, declining, switches]);
}

export default async function rows() {
  await resolveDevServerPath();
  const oneScenario = ['--scenario', 'order-0'];
  const rehearse = (args, options) =>
    measureProcess([CLI_PATH, 'rehearse', '--from', 'before', '--reporter', 'json', ...args], {
      cwd: createProject(),
      ...options,
    });
  const [all, recording] = await measureMedians(
    1,
    () => rehearse([]),
    () => measureProcess([CLI_PATH, 'record', '--build', 'before', ...oneScenario], { cwd: createProject() }),
  );
  const { rehearsals } = JSON.parse(all.stdout);
  const upgrades = rehearsals.filter(({ direction }) => direction === 'upgrade').length;
  if (upgrades !== SCENARIO_COUNT * POINT_COUNT)
    throw new Error(`The upgrade was rehearsed at ${upgrades} waiting points.`);

  const cache = createTempDirectory();
  const verdicts = [];
  for (let round = 0; round < REPEAT_COUNT; round++)
    verdicts.push(serializeVerdicts(await rehearse(oneScenario, { cache })));
  const identicalCount = verdicts.filter((each) => each === verdicts[0]).length;

  const name = `${SCENARIO_COUNT} scenarios of ${POINT_COUNT} waiting points (${rehearsals.length} switches), against recording one`;
  return [
    createCostRow(name, all, recording, 6),
    {
      name: `${REPEAT_COUNT} rehearsals of one scenario in a row`,
      measured: `${identicalCount} identical`,
      reference: `${REPEAT_COUNT} rehearsals`,
      ratio: identicalCount / REPEAT_COUNT,
      target: 'the same verdicts',
      met: identicalCount === REPEAT_COUNT,
    },
  ];
}
