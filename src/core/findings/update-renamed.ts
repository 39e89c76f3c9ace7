import type { Finding } from '../finding.js';
import type { RejectedReplayContext } from './diagnosis-context.js';
import { formatStepName, quoteName } from './display.js';
import { quoteString, suggestPatch } from './patch-advice.js';

/** A recorded update that has no handler when it arrives. */
export function detectUpdateRenamed(context: RejectedReplayContext): Finding | undefined {
  const { expected, trace } = context;
  if (expected?.kind !== 'update-accepted') return undefined;
  const isRejected = trace.activations.some(({ commands }) =>
    commands.some(
      ({ updateResponse }) => updateResponse?.protocolInstanceId === expected.id && updateResponse.rejected,
    ),
  );
  if (!isRejected || trace.handlers.updates.includes(expected.name)) return undefined;
  const handledUpdates = trace.handlers.updates.map((name) => quoteName(context, name)).join(', ');
  return {
    kind: 'update-renamed',
    message: `The run accepted the update ${quoteString(formatStepName(context, expected))}, and the build has no handler for it at that point${handledUpdates && `; it handles ${handledUpdates}`}.`,
    fix: suggestPatch('Keep a handler under the old update name, registered as early as before.'),
  };
}
