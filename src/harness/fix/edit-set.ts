import { accessSync, constants, readFileSync } from 'node:fs';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import type { SourceEdits } from '../../core/fix/fix-report.js';
import { compareText } from '../../core/text.js';
import { stageFile } from '../filesystem/atomic-write.js';
import { toRelativePath } from '../paths.js';

interface FileEdit {
  readonly originalText: string;
  readonly editedText: string;
}

/** The verified edits of a command, by absolute path, until they are printed or written. */
export class EditSet {
  readonly #edits = new Map<string, FileEdit>();

  /** For `Build.sourceOverrides`, so that one worker is verified with the edits that were made for another. */
  get sourceOverrides(): Record<string, string> | undefined {
    if (this.#edits.size === 0) return undefined;
    return Object.fromEntries(this.#edits.entries().map(([file, { editedText }]) => [file, editedText]));
  }

  addEdit(file: string, previousText: string, editedText: string): void {
    this.#edits.set(file, { originalText: this.#edits.get(file)?.originalText ?? previousText, editedText });
  }

  /** Describes the edits with paths relative to `cwd`, and writes them if `write` is set. */
  finish(cwd: string, write: boolean | undefined): SourceEdits {
    const edits = [...this.#edits]
      .map(([file, edit]) => ({ ...edit, file, name: toRelativePath(cwd, file) }))
      .sort((a, b) => compareText(a.name, b.name));
    if (write) writeAllOrNone(edits);
    const diffs = edits.map(({ name, originalText, editedText }) =>
      createTwoFilesPatch(`a/${name}`, `b/${name}`, originalText, editedText, undefined, undefined, {
        context: 3,
        headerOptions: FILE_HEADERS_ONLY,
      }),
    );
    return { files: edits.map(({ name }) => name), diff: diffs.join(''), written: Boolean(write) && edits.length > 0 };
  }
}

/** The edits were verified together, so all are on disk before the first replaces its file. */
function writeAllOrNone(edits: readonly (FileEdit & { readonly file: string; readonly name: string })[]): void {
  using stack = new DisposableStack();
  const stagedFiles = edits.map(({ file, name, editedText }) => {
    try {
      accessSync(file, constants.W_OK);
      return stack.use(stageFile(file, editedText));
    } catch (cause) {
      const message = `${name} can't be written, so no file was changed: ${getErrorMessage(cause)}`;
      throw new ReplayCheckError('source-not-written', message, { cause });
    }
  });
  const changed = edits.find(({ file, originalText }) => readFileSync(file, 'utf8') !== originalText);
  if (changed) {
    throw new ReplayCheckError(
      'source-changed',
      `${changed.name} changed while its edit was verified, so no file was written.`,
      {
        next: 'Run the command again.',
      },
    );
  }
  for (const stagedFile of stagedFiles) stagedFile.commit();
}
