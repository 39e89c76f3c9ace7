import { readFileSync } from 'node:fs';
import path from 'node:path';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { parseManifestText } from '../../core/golden/manifest-text.js';
import { MANIFEST_FILE_NAME } from '../history/history-file-filter.js';

/** The unvalidated JSON of the manifest in `directory`, or undefined if it has none. */
export function readManifestJson(directory: string, displayName: string): unknown {
  try {
    return parseManifestText(new TextDecoder().decode(readFileSync(path.join(directory, MANIFEST_FILE_NAME))));
  } catch (cause) {
    if (['ENOENT', 'ENOTDIR'].includes((cause as NodeJS.ErrnoException).code ?? '')) return undefined;
    const message = `${displayName}/${MANIFEST_FILE_NAME} can't be read: ${getErrorMessage(cause)}`;
    throw new ReplayCheckError('bad-manifest', message, {
      cause,
      next: 'It must be JSON in UTF-8. After a merge conflict, keep every entry of both sides as an object of its own, with commas between entries.',
    });
  }
}
