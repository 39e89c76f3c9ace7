import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { ReplayCheckError } from '../../core/error.js';
import { isRunOpen } from '../../core/history/replay-plan.js';
import { writeFileAtomically } from '../filesystem/atomic-write.js';
import { isProblem, readSource } from '../history/read.js';
import { getHistoryFileName } from '../history/write.js';

export const PULLED_DIRECTORY_NAME = 'pulled-histories';
const EXTENSIONS = ['.json', '.bin'] as const;
const GITIGNORE_CONTENT = '# Histories from a server hold real data.\n*\n';
/** A file name with a server's run id, as `getHistoryFileName` writes it. */
const PULLED_FILE_NAME = /_([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?:_[\da-f]{8})?\.(?:json|bin)$/;

type PulledRun = Parameters<typeof getHistoryFileName>[0];

/** A saved history of a run that was open when it was fetched. */
export interface SavedOpenRun {
  readonly file: string;
  readonly runId: string;
  readonly eventCount: number;
}

/** The output directory of `pull`. Files are written atomically, so a pull can resume from their names. */
export class PullDirectory {
  /** The directory that files are written to: `outputDirectory`, or a subdirectory of it. */
  readonly path: string;
  readonly #scrubbed: boolean;

  /** Unscrubbed histories go only into a directory that git ignores and that only its owner can read. */
  constructor(outputDirectory: string, { scrubbed }: { scrubbed: boolean }) {
    this.#scrubbed = scrubbed;
    mkdirSync(outputDirectory, { recursive: true });
    // A `*` rule in a directory with other files would hide them from git too.
    const isDirect = scrubbed || isDedicatedDirectory(outputDirectory);
    this.path = isDirect ? outputDirectory : path.join(outputDirectory, PULLED_DIRECTORY_NAME);
    if (scrubbed) return;
    mkdirSync(this.path, { recursive: true });
    if (!isDedicatedDirectory(this.path))
      throw new ReplayCheckError('file-exists', `${this.path} has a .gitignore that does not ignore every file.`, {
        next: 'Delete that .gitignore, or pass another directory to --out.',
      });
    chmodSync(this.path, 0o700);
    const gitignore = path.join(this.path, '.gitignore');
    if (!existsSync(gitignore)) writeFileAtomically(gitignore, GITIGNORE_CONTENT);
  }

  findRunFile(run: PulledRun): string | undefined {
    const stem = this.#getFileStem(run);
    return EXTENSIONS.map((extension) => stem + extension).find((file) => existsSync(file));
  }

  listOpenRuns(): SavedOpenRun[] {
    return readdirSync(this.path).flatMap((name) => {
      const runId = PULLED_FILE_NAME.exec(name)?.[1];
      const file = path.join(this.path, name);
      const [history] = runId && name.startsWith('scrubbed-') === this.#scrubbed ? readSource({ name, file }) : [];
      if (!runId || !history || isProblem(history) || !isRunOpen(history)) return [];
      return [{ file, runId, eventCount: history.events.length }];
    });
  }

  /** `content` is JSON text or protobuf bytes. Returns the file's path. */
  saveRun(run: PulledRun, content: string | Uint8Array): string {
    const stem = this.#getFileStem(run);
    const [extension, otherExtension] = typeof content === 'string' ? EXTENSIONS : EXTENSIONS.toReversed();
    writeFileAtomically(stem + extension, content, { flush: false, ...(!this.#scrubbed && { mode: 0o600 }) });
    // A run that is fetched again may change its format.
    if (existsSync(stem + otherExtension)) rmSync(stem + otherExtension);
    return stem + extension;
  }

  #getFileStem(run: PulledRun): string {
    const name = getHistoryFileName(this.#scrubbed ? { ...run, workflowId: `scrubbed-${run.workflowType}` } : run);
    return path.join(this.path, path.parse(name).name);
  }
}

/** Whether `directory` is ignored as a whole, or may be: it is empty, or has the name that only `pull` uses. */
function isDedicatedDirectory(directory: string): boolean {
  const gitignore = path.join(directory, '.gitignore');
  if (existsSync(gitignore)) return readFileSync(gitignore, 'utf8').replace(/^#.*/gm, '').trim() === '*';
  return path.basename(directory) === PULLED_DIRECTORY_NAME || readdirSync(directory).length === 0;
}
