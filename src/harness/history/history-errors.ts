import { ReplayCheckError } from '../../core/error.js';

const EXPORT_AGAIN_HINT = 'Export it again: temporal workflow show --workflow-id ID --output json > history.json';

/** The bytes are in no supported format. */
export function createUnreadableHistoryError(message: string, next = EXPORT_AGAIN_HINT): ReplayCheckError {
  return new ReplayCheckError('history-unreadable', message, { next });
}

/** The format is supported, but no server would write these events. */
export function createInvalidHistoryError(message: string, next = EXPORT_AGAIN_HINT): ReplayCheckError {
  return new ReplayCheckError('history-invalid', message, { next });
}

/** A value that does not fit its field. Callers prepend to `path` as the error propagates, so valid input has no overhead. */
export class FieldError extends Error {
  readonly path: string[] = [];
}
