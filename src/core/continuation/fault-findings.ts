import { abbreviateEvents, describeEvent } from '../exploration/describe-run.js';
import type { TaskFailure } from '../exploration/generated-run.js';
import type { Finding } from '../finding.js';
import type { CodeLocation } from '../findings/diagnosis-context.js';
import { truncateText } from '../text.js';
import { type ComparedRuns, type ContinuationFault, RUNTIME_ERROR_TYPES } from './continuation-faults.js';
import type { ObservedCall, RunObservation } from './run-observation.js';

const MAX_TEXT_LENGTH = 200;
const HIDDEN_NAME = '…';
const CALL_LABELS = {
  activity: 'activity',
  child: 'child workflow',
  nexus: 'Nexus operation',
  workflow: 'the next run of',
};

export interface FaultContext {
  /** Set when payload values must not be shown: only these names, which stand in the code, may be. */
  readonly codeNames: ReadonlySet<string> | undefined;
  /** Where the upgraded run last executed user code. */
  readonly lastLocation: CodeLocation;
  /** Where the workflow function is declared. */
  readonly workflowLocation: CodeLocation;
}

/** Says what happens next, where, and which recorded value or skipped patch causes it. `upgraded` has detail. */
export function createFaultFinding(
  fault: ContinuationFault,
  { upgraded, baseline }: ComparedRuns,
  context: FaultContext,
): Finding {
  const { codeNames, lastLocation, workflowLocation } = context;
  const showName = (name: string): string => (!codeNames || codeNames.has(name) ? name : HIDDEN_NAME);
  const showError = ({ type, message }: TaskFailure): string => {
    if (codeNames) return RUNTIME_ERROR_TYPES.has(type) ? `a ${type}` : 'an error';
    return `${type ? `${type}: ` : ''}${truncateText(message, MAX_TEXT_LENGTH).replace(/\.$/, '')}`;
  };
  const showCall = ({ kind, name }: ObservedCall): string => `${CALL_LABELS[kind]} ${showName(name)}`;
  const describeLead = (eventCount = upgraded.events.length): string => {
    const events = upgraded.events.slice(upgraded.prefixEventCount, eventCount).map((event) => {
      if (!codeNames) return describeEvent(event);
      if (!event.outcome) return describeEvent({ ...event, name: event.name && showName(event.name) });
      return describeEvent({
        ...event,
        subject: event.outcome === 'fires' ? 'a timer' : showName(event.subject.replace(/^child /, '')),
      });
    });
    return events.length > 0 ? `After ${abbreviateEvents(events).join(', ')}:` : 'At its current waiting point:';
  };
  const { cause, fix } = describeCause(upgraded, showName);
  const createFinding = (
    kind: Finding['kind'],
    message: string,
    { source, package: inPackage }: CodeLocation,
  ): Finding => ({
    kind,
    message: `${message}${cause}`,
    source: source ?? workflowLocation.source,
    ...(inPackage && { package: inPackage }),
    fix,
  });

  switch (fault.type) {
    case 'task-fails':
      return createFinding(
        'continuation-fails',
        `${describeLead()} the workflow task throws ${showError(fault.failure)}. The run would be stuck.`,
        fault.failure,
      );
    case 'handler-throws': {
      const { kind, name, eventCount } = fault.failure;
      return createFinding(
        'continuation-fails',
        `${describeLead(eventCount)} ${kind} ${showName(name)} throws ${showError(fault.failure)}.`,
        fault.failure,
      );
    }
    case 'workflow-fails':
      return createFinding(
        'continuation-fails',
        `${describeLead()} the workflow fails, although it does not on either build alone.`,
        lastLocation,
      );
    case 'never-finishes':
      return createFinding(
        'never-finishes',
        'The run can no longer finish, although it does on either build alone. It keeps waiting at this line.',
        lastLocation,
      );
    case 'input-mismatch': {
      const { path, expected, actual } = fault.call.mismatch ?? {};
      const problem = `${showCall(fault.call)} gets ${actual} for ${path}, which is declared as ${expected}.`;
      return createFinding('step-input-invalid', `${describeLead(fault.call.eventCount)} ${problem}`, fault.call);
    }
    case 'input-missing': {
      const problem = `argument ${fault.argumentIndex + 1} of ${showCall(fault.call)} lacks a value that either build alone passes.`;
      return createFinding('step-input-invalid', `${describeLead(fault.call.eventCount)} ${problem}`, fault.call);
    }
    case 'call-repeated':
      return createFinding(
        'call-repeated',
        `${describeLead(fault.call.eventCount)} ${showCall(fault.call)} is called again, although neither build alone repeats it.`,
        fault.call,
      );
    case 'call-skipped':
      return createFinding(
        'call-skipped',
        `${describeLead()} the run closes without a call of ${showName(fault.name)} that either build alone makes.`,
        {},
      );
    case 'handler-missing':
      return {
        kind: 'handler-missing',
        message: `The baseline handles ${fault.kind} ${showName(fault.name)} at this waiting point, and this build has no handler for it.`,
        source: workflowLocation.source,
        fix: `Keep a handler under the old name until no client sends that ${fault.kind}.`,
      };
    case 'answer-changed': {
      const [recorded, replayed] = [baseline, upgraded].map(({ answers }) =>
        truncateText(answers.get(fault.name)?.slice(1, -1) ?? '', MAX_TEXT_LENGTH),
      );
      return {
        kind: 'query-changed',
        message: `Query ${showName(fault.name)} gives another answer than on the baseline, for the same run.`,
        source: workflowLocation.source,
        differences: [{ path: 'answer', ...(!codeNames && { recorded, replayed }) }],
      };
    }
  }
}

function describeCause(
  { outdatedValues = [], skippedPatchIds }: RunObservation,
  showName: (name: string) => string,
): { cause: string; fix: string } {
  const [outdated] = outdatedValues;
  const patches = skippedPatchIds.map((id) => JSON.stringify(showName(id))).join(', ');
  const patchCause = patches ? ` The run began before patch ${patches}, so it skipped that code.` : '';
  if (outdated) {
    const { role, name, path, expected, actual } = outdated;
    const subject = `The recorded ${role} of ${showName(name)} has ${actual}${path ? ` at ${path}` : ''}`;
    return {
      cause: ` ${subject}, where this build declares ${expected}.${patchCause}`,
      fix: 'Accept the recorded shape too: open runs keep the values that their histories hold.',
    };
  }
  return {
    cause: patchCause,
    fix: patches
      ? 'Call patched() once, early, keep its result in a constant, and let all code that depends on the new path test that constant.'
      : 'Make the later code work for runs that did the earlier part on the baseline, or put the change behind patched().',
  };
}
