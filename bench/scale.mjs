// Ten times the histories, and the longest history that a server keeps.
import { timeCheck, timeStock } from './check.mjs';
import { createMixedCorpus, recordLongHistory, writeEditedWorkflows } from './corpus.mjs';
import { createCostRow, createPeakRatioRow, measureMedians } from './measure.mjs';

export default async function measureRows() {
  const memory = true;
  const [some, many] = [await createMixedCorpus(1500), await createMixedCorpus(15_000)];
  const [small, large] = await measureMedians(
    1,
    () => timeCheck(some, { memory }),
    () => timeCheck(many, { memory }),
  );

  const directory = await recordLongHistory();
  const late = writeEditedWorkflows(
    'late-failure',
    'await act.ship({ order: input.id, round });',
    'if (wf.workflowInfo().historyLength > 49_000) await wf.sleep(1);\n$&',
  );
  const [passing, stockPassing, failing, stockFailing] = await measureMedians(
    3,
    () => timeCheck(directory, { memory }),
    () => timeStock(directory, 0, undefined, { memory }),
    () => timeCheck(directory, { memory, exit: 1 }, late),
    () => timeStock(directory, 1, late, { memory }),
  );
  return [
    createCostRow('15,000 histories against 1,500', large, small, 11),
    createPeakRatioRow('Peak memory of all processes, 15,000 against 1,500', large, small, 1.5),
    createCostRow('50,000 events, passing, against stock', passing, stockPassing, 1),
    createCostRow('50,000 events, failing near the end, against stock', failing, stockFailing, 1),
    createPeakRatioRow('Peak memory, 50,000 events, passing, against stock', passing, stockPassing, 1),
    createPeakRatioRow('Peak memory, 50,000 events, failing, against stock', failing, stockFailing, 1),
  ];
}
