import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';

/** A directory with `files`, removed after the test. A file whose text is null is left out. */
export function createTemporaryProject(files) {
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'replay-check-unit-')));
  onTestFinished(() => fs.rmSync(directory, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files).filter(([, content]) => content !== null)) {
    fs.mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
    fs.writeFileSync(path.join(directory, name), text);
  }
  return directory;
}
