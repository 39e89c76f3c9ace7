// The check against the SDK's own replayer, whole process against whole process.
import { createMixedCorpus, createShortCorpus, workflows, writeEditedWorkflows } from './corpus.mjs';
import {
  CLI_PATH,
  createSpeedUpRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
  STOCK_SCRIPT_PATH,
} from './measure.mjs';

export const timeCheck = (directory, options, code = workflows) =>
  measureProcess([CLI_PATH, directory, '--workflows', code], options);

export async function timeStock(
  directory,
  expectedFailureCount = 0,
  code = workflows,
  { workerOptions = [], ...options } = {},
) {
  const run = await measureProcess([STOCK_SCRIPT_PATH, code, directory, workerOptions].flat(), options);
  if (JSON.parse(run.stdout).failed !== expectedFailureCount) throw new Error(`The stock script gave ${run.stdout}`);
  return run;
}

export default async function measureRows() {
  const [many, few] = [await createMixedCorpus(1500), await createShortCorpus(10)];
  const [measured, reference] = await measureMedians(
    3,
    () => timeCheck(many),
    () => timeStock(many),
  );

  const cache = createTempDirectory();
  await timeCheck(few, { cache });
  const [cold, warm, stockFew] = await measureMedians(
    7,
    () => timeCheck(few),
    () => timeCheck(few, { cache }),
    () => timeStock(few),
  );

  // Each workflow's last call is renamed, so that the stock replayer too must get to the end of most histories.
  const broken = writeEditedWorkflows(
    'all-fail',
    /act\.(ship\(\{ order: input.id, to|notify\()|return rounds|(wf.executeChild\()order/g,
    (_, call, child) => (call ? `act.renamed${call}` : child ? `${child}batch` : 'await wf.sleep(1)'),
  );
  const [failing, stockFailing] = await measureMedians(
    1,
    () => timeCheck(many, { exit: 1 }, broken),
    () => timeStock(many, 1500, broken),
  );

  return [
    createSpeedUpRow('1,500 mixed histories, cold cache', measured, reference, 10),
    createSpeedUpRow('10 short histories, cold cache', cold, stockFew, 1.3),
    createSpeedUpRow('10 short histories, warm cache', warm, stockFew, 3.5),
    createSpeedUpRow('1,500 histories that all fail', failing, stockFailing, 7),
  ];
}
