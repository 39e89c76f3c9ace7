import type { Payload } from '../history/history.js';
import { decodePayloadValue } from '../history/payload.js';

/** The identity of the tool's workers and clients, instead of `pid@host`. */
export const WORKER_IDENTITY = 'replay-check';

/**
 * Mutates a message of the server's API: replaces identities, empties the stack traces of failures, and applies
 * `pathReplacements` to their messages.
 */
export function removeMachineDetails(
  message: unknown,
  pathReplacements: ReadonlyMap<string, string> = new Map(),
): void {
  if (typeof message !== 'object' || message === null || ArrayBuffer.isView(message)) return;
  const fields = message as Record<string, unknown>;
  if (typeof fields.identity === 'string' && /^\d+@/.test(fields.identity)) fields.identity = WORKER_IDENTITY;
  if (typeof fields.stackTrace === 'string') {
    fields.stackTrace = '';
    fields.message = replacePaths(String(fields.message ?? ''), pathReplacements);
    // `encodeCommonAttributes` moves the message and the stack trace into a payload.
    const encoded = fields.encodedAttributes as Payload | undefined;
    const attributes = decodePayloadValue(encoded) as { message?: string; stack_trace?: string } | undefined;
    if (encoded && attributes?.stack_trace) {
      const cleaned = {
        ...attributes,
        message: replacePaths(attributes.message ?? '', pathReplacements),
        stack_trace: '',
      };
      encoded.data = new TextEncoder().encode(JSON.stringify(cleaned));
    }
  }
  for (const value of Object.values(fields)) removeMachineDetails(value, pathReplacements);
}

function replacePaths(text: string, pathReplacements: ReadonlyMap<string, string>): string {
  return [...pathReplacements].reduce(
    (result, [directory, replacement]) => result.replaceAll(directory, replacement),
    text,
  );
}
