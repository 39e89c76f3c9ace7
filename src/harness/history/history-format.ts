import type { HistoryEvent } from '../../core/history/history.js';

/** Real files nest a few formats at most. The limit stops input that unwraps to itself. */
const MAX_FORMAT_DEPTH = 5;

/** One history of a file, before validation. */
export interface RawHistory {
  /** Parses the events in file order. An invalid event throws here, so the file's other histories are unaffected. */
  read(): { readonly events: HistoryEvent[]; readonly lossy: boolean };
  /** The response had a `nextPageToken`. */
  readonly partial?: boolean;
  readonly workflowId?: string;
}

/** Reads one format, and returns undefined for input in another. `readNested` reads the content that it unwraps. */
export type HistoryFormat<Input> = (
  input: Input,
  readNested: (input: Input) => RawHistory[],
) => RawHistory[] | undefined;

/** Throws the result of `createError` if none of `formats` accepts `input`. */
export function readFirstMatchingFormat<Input>(
  formats: readonly HistoryFormat<Input>[],
  input: Input,
  createError: (input: Input) => Error,
): RawHistory[] {
  const readLayer = (layer: Input, depth: number): RawHistory[] => {
    for (const format of depth < MAX_FORMAT_DEPTH ? formats : []) {
      const rawHistories = format(layer, (nested) => readLayer(nested, depth + 1));
      if (rawHistories) return rawHistories;
    }
    throw createError(layer);
  };
  return readLayer(input, 0);
}
