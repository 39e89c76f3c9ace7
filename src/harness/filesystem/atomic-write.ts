import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

export interface AtomicWriteOptions {
  /** The permission bits. By default, those of the file that is replaced. */
  readonly mode?: number | undefined;
  /** Whether to sync the content to the disk first. Default: true. Turn it off for files that can be recreated. */
  readonly flush?: boolean | undefined;
  /** With false, an existing file is an `EEXIST` error. Default: true. */
  readonly overwrite?: boolean | undefined;
}

/** A complete temporary file beside its target. Disposing of it before `commit` leaves the target unchanged. */
export interface StagedFile extends Disposable {
  commit(): void;
}

/**
 * Writes `content` to a temporary file. Stage several files before committing any, and a full disk changes none.
 * `writeFileSync` repeats a short write until it fails, whereas write-file-atomic takes it for a complete one.
 */
export function stageFile(file: string, content: string | Uint8Array, options: AtomicWriteOptions = {}): StagedFile {
  const { flush = true, overwrite = true } = options;
  const existing = overwrite ? fs.statSync(file, { throwIfNoEntry: false }) : undefined;
  const target = existing ? fs.realpathSync(file) : file;
  const mode = options.mode ?? existing?.mode;
  // History scans skip names that end in "~".
  const temporaryFile = path.join(path.dirname(target), `.${randomUUID()}~`);
  const removeTemporaryFile = (): void => fs.rmSync(temporaryFile, { force: true });

  fs.mkdirSync(path.dirname(target), { recursive: true });
  try {
    fs.writeFileSync(temporaryFile, content, { flag: 'wx', flush, mode });
    if (mode !== undefined) fs.chmodSync(temporaryFile, mode);
  } catch (error) {
    removeTemporaryFile();
    throw error;
  }
  return {
    commit() {
      // Reserves the name. A hard link would do both steps at once, but not every file system has those.
      if (!overwrite) fs.writeFileSync(target, '', { flag: 'wx' });
      fs.renameSync(temporaryFile, target);
    },
    [Symbol.dispose]: removeTemporaryFile,
  };
}

/** Writes all of `content` or throws and leaves `file` unchanged. Creates parent directories and follows a symlink. */
export function writeFileAtomically(file: string, content: string | Uint8Array, options?: AtomicWriteOptions): void {
  using staged = stageFile(file, content, options);
  staged.commit();
}
