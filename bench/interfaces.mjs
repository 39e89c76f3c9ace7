// The API and the Vitest helper against the CLI, whole process against whole process.
import fs from 'node:fs';
import path from 'node:path';
import { createInstalledApp, VITEST_PATH } from '../test/integration/api/install.js';
import { createMixedCorpus, workflows } from './corpus.mjs';
import { CLI_PATH, createCostRow, createTempDirectory, measureMedians, measureProcess } from './measure.mjs';

const HISTORY_COUNT = 1500;

export default async function measureRows() {
  const histories = await createMixedCorpus(HISTORY_COUNT);
  const cwd = createInstalledApp(createTempDirectory());
  const options = JSON.stringify({ paths: [histories], workflows });
  const writeFile = (name, text) => fs.writeFileSync(path.join(cwd, name), text);
  writeFile(
    'api.mjs',
    `import { check } from 'replay-check';\nconsole.log((await check(${options})).results.filter(({ status }) => status === 'pass').length, 'pass');`,
  );
  writeFile('replay.test.js', `import { testHistories } from 'replay-check/vitest';\ntestHistories(${options});`);

  const measurePassingRun = (args) => async () => {
    const run = await measureProcess(args, { cwd, env: { NO_COLOR: '1' } });
    if (!run.stdout.replaceAll(',', '').includes(`${HISTORY_COUNT} pass`))
      throw new Error(`Not all passed:\n${run.stdout}`);
    return run;
  };
  const [cli, api, helper] = await measureMedians(
    3,
    measurePassingRun([CLI_PATH, histories, '--workflows', workflows]),
    measurePassingRun(['api.mjs']),
    measurePassingRun([VITEST_PATH, 'run']),
  );
  return [
    createCostRow('check() on 1,500 histories, against the CLI', api, cli, 1.2),
    createCostRow("Vitest on 1,500 histories, Vitest's own start included, against the CLI", helper, cli, 1.2),
  ];
}
