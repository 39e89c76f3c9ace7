import fs from 'node:fs';
import path from 'node:path';
import { createProject, getFixturePath } from '../../project.js';

const CASES = ['timerInserted', 'argumentChanged', 'refactored', 'stillStuck', 'neverPickedUp', 'callsSwapped'];

/** The changed workflows in `directory`, the old ones in `old`, and a few histories of each status. */
export function createChangedProject(directory = '.') {
  const readFixture = (...parts) => fs.readFileSync(getFixturePath('changes', ...parts));
  const files = {
    'workflows.ts': readFixture('after/workflows.ts'),
    'old/workflows.ts': readFixture('before/workflows.ts'),
    'replay-check.config.mjs': "export default { workflows: 'workflows.ts', histories: 'histories', baseline: 'old' };",
    ...Object.fromEntries(CASES.map((name) => [`histories/${name}.json`, readFixture('histories', `${name}.json`)])),
  };
  return createProject({
    files: Object.fromEntries(Object.entries(files).map(([name, text]) => [path.join(directory, name), text])),
  });
}
