// The main example's histories on the published OpenAI Agents plugin, against the SDK's own replayer.
import path from 'node:path';
import { prepareBuild } from '../dist/harness/build/prepare.js';
import { timeStock } from './check.mjs';
import { createCorpusDirectory } from './corpus.mjs';
import {
  CLI_PATH,
  createSpeedUpRow,
  createTempDirectory,
  measureMedians,
  measureProcess,
  REPOSITORY_ROOT,
} from './measure.mjs';

export default async function measureRows() {
  // Both sides start from the same install, and bundle for themselves.
  process.env.REPLAY_CHECK_CACHE_DIR = createTempDirectory();
  const spec = {
    name: 'gated',
    folder: 'fixtures/agents',
    workflows: 'hooks/workflows.ts',
    workerOptions: 'hooks/gated.ts',
  };
  const { root, workflows, workerOptions } = await prepareBuild(spec, REPOSITORY_ROOT, {});
  const directory = createCorpusDirectory(
    'agents-500',
    path.join(REPOSITORY_ROOT, 'histories/agent-hooks'),
    500,
    (file) => /\.\w{6}\.json$/.test(file),
  );
  const [measured, reference] = await measureMedians(
    3,
    () =>
      measureProcess([CLI_PATH, directory, '--workflows', workflows, '--worker-options', workerOptions], { cwd: root }),
    () => timeStock(directory, 0, workflows, { cwd: root, workerOptions }),
  );
  return [createSpeedUpRow('500 agent histories, cold cache', measured, reference, 6)];
}
