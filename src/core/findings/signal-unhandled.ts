import type { Finding } from '../finding.js';
import type { DiagnosisContext } from './diagnosis-context.js';
import { formatRecordedName, quoteName } from './display.js';
import { quoteString, suggestPatch } from './patch-advice.js';

/** Recorded signals that no handler received. Only a baseline shows whether that is new. */
export function detectSignalUnhandled(context: DiagnosisContext): Finding[] {
  const { trace, history, locator } = context;
  return [...new Set(trace.unhandledSignals)].map((signalName) => {
    const signal = formatRecordedName(context, signalName);
    const handledSignals = trace.handlers.signals.map((name) => quoteName(context, name)).join(', ');
    const index = history.events.findLastIndex(
      (event) => event.workflowExecutionSignaledEventAttributes?.signalName === signalName,
    );
    return {
      kind: 'signal-unhandled',
      signal,
      eventId: index + 1,
      message: `The run received the signal ${quoteString(signal)}, and the build has no handler for it${handledSignals && `; it handles ${handledSignals}`}.`,
      ...locator.locateStack(undefined),
    };
  });
}

/** The note on an unhandled signal, for a signal that the build named `baseline` handles. */
export function createSignalDroppedFinding(note: Finding, baseline: string): Finding {
  return {
    ...note,
    kind: 'signal-dropped',
    message: `${note.message} ${baseline} handles it, so open runs would lose the handler's effects.`,
    fix: suggestPatch('Keep a handler registered under the old signal name.'),
  };
}
