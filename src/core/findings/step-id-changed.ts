import type { Finding } from '../finding.js';
import { decodePayloadValue, iteratePayloads } from '../history/payload.js';
import { replaceFormerRunIds } from '../steps/difference.js';
import type { Step } from '../steps/step.js';
import type { RejectedReplayContext } from './diagnosis-context.js';
import { formatDifferences, formatLabel } from './display.js';
import { suggestPatch, suggestPatchForChange } from './patch-advice.js';

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;

/** The recorded step with a different id: after a reset, a shifted random sequence or step count, or an edit. */
export function detectStepIdChanged(context: RejectedReplayContext): Finding | undefined {
  const { expected, actual, divergence, tolerance } = context;
  if (!expected || expected.kind !== actual?.kind || expected.name !== actual.name || expected.id === actual.id)
    return undefined;
  const label = formatLabel(context, actual);
  const differences = formatDifferences(context, [
    { path: 'id', root: 'id', keys: [], recorded: expected.id, replayed: actual.id, option: false },
  ]);

  if (replaceFormerRunIds(expected.id, tolerance.runIds) === actual.id) {
    return {
      kind: 'step-id-changed',
      message: `The id of ${label} contains the run id, and a reset has given the run a new run id since that step. No change to the code caused this.`,
      fix: 'Derive the id from the workflow id or from uuid4(), which a reset preserves. To recover this run, reset it to a point before that step.',
      differences,
    };
  }
  if (expected.id.replace(UUID, '') === actual.id.replace(UUID, '') && hasGeneratedUuid(context, actual)) {
    return {
      kind: 'random-shifted',
      message: `The random id of ${label} differs from the history, because a different number of random values was drawn before it. Math.random() and uuid4() share one sequence, and calls in interceptors, plugins, query handlers and update validators advance it too.`,
      fix: suggestPatch(
        'Check that the worker options list the same interceptors and plugins as the worker that ran this workflow, and that no query handler or validator draws a random value. If the workflow code changed, wrap the added or removed Math.random() or uuid4() call in patched().',
      ),
      differences,
    };
  }
  // The same child id further on in the history means that the steps moved, not the ids.
  if (actual.kind === 'child' && divergence.recorded.some(({ kind, id }) => kind === 'child' && id === actual.id))
    return undefined;
  const isSequenceNumber = actual.kind !== 'child' && /^\d+$/.test(expected.id) && /^\d+$/.test(actual.id);
  return {
    kind: 'step-id-changed',
    message: isSequenceNumber
      ? `The sequence number of ${label} differs from the history: a step that has no event, such as one cancelled in the same workflow task, was added or removed before it, in the workflow code or in an interceptor.`
      : `The id of ${label} differs from the history. The call's options or an outbound interceptor set it.`,
    fix: suggestPatchForChange(isSequenceNumber ? 'steps' : 'id'),
    differences,
  };
}

/** Whether the id of `step` contains a UUID that the workflow did not receive as data. */
function hasGeneratedUuid({ history, trace }: RejectedReplayContext, step: Step): boolean {
  const payloads = iteratePayloads(trace.activations.map(({ jobs }) => jobs));
  const received = JSON.stringify([history.workflowId, history.runId, ...payloads.map(decodePayloadValue)]);
  return (step.id.match(UUID) ?? []).some((uuid) => !received.includes(uuid));
}
