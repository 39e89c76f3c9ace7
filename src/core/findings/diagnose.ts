import type { Finding } from '../finding.js';
import { findDivergence, getDivergenceRows, isPair, pairSteps, type StepRow } from '../steps/alignment.js';
import { findMismatches } from '../steps/difference.js';
import { detectCallsSwapped } from './calls-swapped.js';
import { detectChildNameMangled } from './child-name-mangled.js';
import type {
  AcceptedReplayContext,
  ChangedPair,
  DiagnosisContext,
  RejectedReplayContext,
  RowFinding,
} from './diagnosis-context.js';
import { formatTimeline } from './display.js';
import { detectEndingChanged } from './ending-changed.js';
import { detectGateChanged } from './gate-changed.js';
import { detectRenameUnnoticed } from './rename-unnoticed.js';
import { separateRetryDefaults } from './retry-defaults.js';
import { createRunStateFindings } from './run-state.js';
import { detectSignalUnhandled } from './signal-unhandled.js';
import { detectStepIdChanged } from './step-id-changed.js';
import { detectStepMadeLocal } from './step-made-local.js';
import { detectStepTooEarly } from './step-too-early.js';
import { detectStepUnrecorded } from './step-unrecorded.js';
import { detectStepsChanged } from './steps-changed.js';
import { describeShift, findShiftBeforeDivergence } from './steps-shifted.js';
import { createTaskFailureFinding } from './task-failed.js';
import { detectUnknownCoreFlag } from './unknown-core-flag.js';
import { detectUpdateRenamed } from './update-renamed.js';
import { detectValuesChanged } from './values-changed.js';

/** Rules for a history that the SDK rejects. The first that returns a finding is the diagnosis. */
const REJECTION_RULES: readonly ((context: RejectedReplayContext) => Finding | undefined)[] = [
  detectGateChanged,
  detectUpdateRenamed,
  detectStepMadeLocal,
  detectChildNameMangled,
  detectStepIdChanged,
  detectEndingChanged,
  detectStepsChanged,
];

/** Rules for a history that the SDK accepts, most severe first. */
const ACCEPTANCE_RULES: readonly ((context: AcceptedReplayContext) => RowFinding[])[] = [
  detectRenameUnnoticed,
  detectCallsSwapped,
  detectStepUnrecorded,
  detectStepTooEarly,
  detectValuesChanged,
];

/** Rules for notes about an accepted history as a whole. */
const NOTE_RULES: readonly ((context: DiagnosisContext) => Finding[])[] = [
  createRunStateFindings,
  detectSignalUnhandled,
];

const MAX_FINDING_COUNT = 10;

/** When no rule applies, advice would be a guess. */
const UNEXPLAINED_REJECTION: Finding = {
  kind: 'nondeterminism',
  message: 'The SDK rejects this history, and no known kind of change explains why.',
  fix: "Compare the steps with the SDK's message. To see the whole run, use:  replay-check explain FILE",
};

/** The findings of one replay, most severe first. */
export function diagnoseReplay(context: DiagnosisContext): Finding[] {
  return [...diagnoseVerdict(context), ...detectUnknownCoreFlag(context)];
}

function diagnoseVerdict(context: DiagnosisContext): Finding[] {
  const { verdict } = context.trace;
  switch (verdict.type) {
    case 'accepted':
      return [...diagnoseAcceptedReplay(context), ...NOTE_RULES.flatMap((rule) => rule(context))];
    case 'rejected':
      return [diagnoseRejectedReplay(context, verdict.message)];
    case 'task-failed': {
      const divergence = findDivergence(context.recording.steps, context.replayed);
      const timeline = formatTimeline(context, getDivergenceRows(divergence), [divergence.matched.length]);
      return [
        {
          eventId: verdict.task,
          ...(timeline.length > 0 && { timeline }),
          ...createTaskFailureFinding(context, verdict.failure, verdict.live),
        },
      ];
    }
  }
}

function diagnoseRejectedReplay(context: DiagnosisContext, sdkMessage: string): Finding {
  const divergence = findDivergence(context.recording.steps, context.replayed);
  const shifted = findShiftBeforeDivergence(context, divergence);
  const rows = shifted?.rows ?? getDivergenceRows(divergence);
  const index = shifted?.shift.index ?? divergence.matched.length;
  const row: StepRow = rows[index] ?? {};

  let diagnosis = shifted && describeShift(context, shifted);
  const following = (context.lookahead ?? divergence.replayed).slice(1);
  const rejected = { ...context, divergence, expected: row.recorded, actual: row.replayed, following };
  for (const rule of REJECTION_RULES) diagnosis ??= rule(rejected);
  diagnosis ??= UNEXPLAINED_REJECTION;

  const finding = {
    ...(!diagnosis.source && context.locator.locateStack((row.replayed ?? rows[index - 1]?.replayed)?.stack)),
    eventId: (shifted?.recorded[index] ?? row.recorded)?.eventId ?? row.replayed?.task,
    timeline: formatTimeline(context, rows, [index]),
    sdkMessage: context.redactor?.redactSdkMessage(sdkMessage) ?? sdkMessage,
    ...diagnosis,
  };
  return context.agentTranscript?.annotateFinding(finding, row) ?? finding;
}

function diagnoseAcceptedReplay(context: DiagnosisContext): Finding[] {
  const rows = pairSteps(context.recording.steps, context.replayed);
  const changedPairs: ChangedPair[] = [];
  rows.forEach((row, index) => {
    if (!isPair(row)) return;
    const mismatches = findMismatches(row.recorded, row.replayed, context.tolerance);
    if (mismatches.length > 0) changedPairs.push({ ...row, index, mismatches });
  });
  const { changed, notes } = separateRetryDefaults(context, rows, changedPairs);

  const annotate = ({ rows: [index = 0], ...finding }: RowFinding): Finding =>
    context.agentTranscript?.annotateFinding(finding, rows[index] ?? {}) ?? finding;
  const addLocation = (finding: Finding, rowIndexes: readonly number[]): Finding => {
    const { recorded, replayed } = rows[rowIndexes[0] ?? 0] ?? {};
    return {
      ...(!finding.source && context.locator.locateStack(replayed?.stack)),
      eventId: recorded?.eventId,
      timeline: formatTimeline(context, rows, rowIndexes.slice(0, 2)),
      ...finding,
    };
  };

  const accepted: AcceptedReplayContext = { ...context, rows, changed };
  const explainedIndexes = new Set<number>();
  // Keyed by content, because a step in a loop differs in the same way in each iteration.
  const findings = new Map<string, Finding>();
  for (const rowFinding of ACCEPTANCE_RULES.flatMap((rule) => rule(accepted))) {
    if (findings.size >= MAX_FINDING_COUNT) break;
    if (rowFinding.rows.every((index) => explainedIndexes.has(index))) continue;
    for (const index of rowFinding.rows) explainedIndexes.add(index);
    const finding = annotate(rowFinding);
    const key = [finding.message, ...(finding.differences ?? []).map(({ path }) => path)].join();
    if (!findings.has(key)) findings.set(key, addLocation(finding, rowFinding.rows));
  }
  return [...findings.values(), ...notes.map((note) => addLocation(annotate(note), note.rows))];
}
