import type { Finding } from '../finding.js';
import { isCoreMatch } from '../steps/alignment.js';
import type { RejectedReplayContext } from './diagnosis-context.js';
import { formatLabel, formatStepName, quoteName } from './display.js';
import { quoteString, suggestPatch } from './patch-advice.js';

/** A recorded patch marker whose `patched()` call was removed, renamed or moved. */
export function detectGateChanged(context: RejectedReplayContext): Finding | undefined {
  const { expected, actual, trace, recording, locator, divergence } = context;
  const marker = [expected, actual].find((step) => step?.kind === 'patch');
  if (!marker) return undefined;
  const patchId = marker.id;
  const quotedId = quoteString(formatStepName(context, marker));

  const call = trace.patchCalls.find(({ id }) => id === marker.id);
  // A call that returns true and writes no marker belongs to a patch that the build's `ungate` lists.
  const isUngated =
    call?.taken &&
    !trace.activations.some(({ commands }) =>
      commands.some((command) => command.setPatchMarker?.patchId === marker.id),
    );
  if (call && !isUngated) {
    return {
      kind: 'gate-moved',
      patchId,
      message: `The build calls patched(${quotedId}) at a different point than the one where the history records its marker.`,
      fix: suggestPatch(
        'Move the call back between the same steps as before, and use a new patch id at the new point.',
      ),
      ...locator.locateStack(call.stack),
    };
  }

  const recordedIds = new Set(recording.markers.map(({ id }) => id));
  const renamedCall = call
    ? undefined
    : trace.patchCalls.find(({ task, taken, id }) => task === marker.task && !taken && !recordedIds.has(id));
  if (renamedCall) {
    return {
      kind: 'gate-renamed',
      patchId,
      message: `The history has a marker for patch ${quotedId}, and the build calls patched(${quoteName(context, renamedCall.id)}) there.`,
      fix: suggestPatch(`Every run that passed the call stores its patch id, so change the id back to ${quotedId}.`),
      ...locator.locateStack(renamedCall.stack),
    };
  }

  // Replay stops at the first difference, so it does not reach a call that follows an added step.
  const nextRecorded = divergence.recorded.find(({ kind }) => kind !== 'patch');
  const alternative =
    !call && actual && !(nextRecorded && isCoreMatch(nextRecorded, actual))
      ? ` If the call is still in the code, ${formatLabel(context, actual)} was added before it.`
      : '';
  return {
    kind: 'gate-removed',
    patchId,
    message: `The history has a marker for patch ${quotedId}, and the build does not call patched(${quotedId}) at that point.${alternative}`,
    fix: suggestPatch(
      'Restore the patched() call. If no run needs the old branch, call deprecatePatch() with the same id until these runs are past retention.',
    ),
    ...(call && locator.locateStack(call.stack)),
  };
}
