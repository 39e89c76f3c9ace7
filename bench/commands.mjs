// Each command that reads files, on a small and a large input, against a check of the same input. All with a warm cache.
import fs from 'node:fs';
import path from 'node:path';
import { createMixedCorpus, createShortCorpus, recordLongHistory, workflows } from './corpus.mjs';
import { CLI_PATH, createCostRow, createTempDirectory, measureProcess } from './measure.mjs';

export default async function measureRows() {
  const cache = createTempDirectory();
  const run = (...args) => measureProcess([CLI_PATH, ...args], { cache });
  const replay = (...args) => run(...args, '--workflows', workflows);
  const getFirstFile = (directory) => path.join(directory, fs.readdirSync(directory)[0]);
  const table = [];
  await replay(await createShortCorpus(10));

  for (const [size, directory] of [
    ['10 histories', await createShortCorpus(10)],
    ['1,500 histories', await createMixedCorpus(1500)],
  ]) {
    const check = await replay(directory);
    const shards = createTempDirectory();
    for (const i of [1, 2]) await replay(directory, '--shard', `${i}/2`, '--reporter', `json=${shards}/${i}.json`);
    const reporters = ['json', 'junit', 'markdown', 'html'].flatMap((name) => ['--reporter', `${name}=report.${name}`]);
    const runs = {
      'check with four reporters': await replay(directory, ...reporters),
      patches: await replay('patches', directory),
      coverage: await replay('coverage', directory),
      convert: await run('convert', directory, '--out', 'converted'),
      merge: await run('merge', shards),
    };
    for (const [name, measured] of Object.entries(runs)) table.push(createCostRow(`${name}, ${size}`, measured, check));
  }
  for (const [size, file] of [
    ['a short history', getFirstFile(await createShortCorpus(10))],
    ['50,000 events', getFirstFile(await recordLongHistory())],
  ]) {
    const check = await replay(file);
    table.push(createCostRow(`explain, ${size}`, await run('explain', file), check));
    table.push(createCostRow(`explain with a build, ${size}`, await replay('explain', file), check));
    if (size === 'a short history') {
      table.push(
        createCostRow('--help', await run('--help'), check),
        createCostRow('cache', await run('cache'), check),
      );
    }
  }
  return table;
}
