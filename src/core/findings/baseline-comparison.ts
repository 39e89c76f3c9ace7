import type { Finding } from '../finding.js';
import { FINDING_KINDS, isReplayComplete } from '../finding-kinds.js';
import { hasPatchAdvice, NONDETERMINISM_SOURCES, replaceFixCommand } from './patch-advice.js';
import { createRetryOptionsRemovedFinding } from './retry-defaults.js';
import { createSignalDroppedFinding } from './signal-unhandled.js';

/** The baseline's result for the same history. */
export interface BaselineResult {
  readonly name: string;
  readonly findings: readonly Finding[];
  /** The findings to compare are the baseline's own. */
  readonly isSelf?: boolean | undefined;
  /** The `fix` command line for this check. */
  readonly fixCommand?: string | undefined;
}

/** Resolves the notes that only a baseline can decide, and adapts the advice to the baseline's result. */
export function compareWithBaseline(findings: readonly Finding[], baseline: BaselineResult): readonly Finding[] {
  if (findings.length === 0) return findings;
  // A baseline that stopped early has not shown what it does with the rest of the history.
  const resolved = isReplayComplete(baseline.findings)
    ? findings.flatMap((finding) => resolveNote(finding, baseline))
    : findings;
  const getRank = ({ kind }: Finding): number =>
    kind === 'signal-dropped' ? 0 : FINDING_KINDS[kind] === 'pass' ? 2 : 1;
  return resolved.map((finding) => adaptAdvice(finding, baseline)).sort((a, b) => getRank(a) - getRank(b));
}

function resolveNote(note: Finding, baseline: BaselineResult): Finding | [] {
  const baselineNotes = baseline.findings.filter(({ kind }) => kind === note.kind);
  if (note.kind === 'signal-unhandled') {
    // Two redacted names can be equal, but each signal has its own event id.
    const isUnhandledOnBaseline = baselineNotes.some(({ eventId }) => eventId === note.eventId);
    return isUnhandledOnBaseline ? [] : createSignalDroppedFinding(note, baseline.name);
  }
  if (note.kind === 'retry-policy-unset') {
    const unsetPaths = new Set(baselineNotes.flatMap(({ differences = [] }) => differences.map(({ path }) => path)));
    const removed = note.differences?.filter(({ path }) => !unsetPaths.has(path)) ?? [];
    return removed.length > 0 ? createRetryOptionsRemovedFinding(note, removed, baseline.name) : [];
  }
  return note;
}

function adaptAdvice(finding: Finding, baseline: BaselineResult): Finding {
  if (!hasPatchAdvice(finding)) return finding;
  if (!baseline.isSelf && !isSharedWithBaseline(finding, baseline))
    return baseline.fixCommand === undefined ? finding : replaceFixCommand(finding, baseline.fixCommand);
  // Restoring a patch that the history records is right on any build.
  if (finding.patchId !== undefined) return replaceFixCommand(finding, undefined);
  const { fix, ...withoutAdvice } = finding;
  if (baseline.isSelf) return withoutAdvice;
  const cause =
    finding.kind === 'task-failed'
      ? 'Fix the error.'
      : `Either the history was recorded by older code or with different interceptors or bundler options, or the code is not deterministic: look for ${NONDETERMINISM_SOURCES}.`;
  const advice =
    FINDING_KINDS[finding.kind] === 'changed'
      ? `${baseline.name} differs from the history at this step too. If the value is allowed to differ, list its path under "ignore" in the config.`
      : `${baseline.name} fails on this history too, so a patch that keeps its behavior cannot help. ${cause}`;
  return { ...finding, fix: advice };
}

/** Whether the baseline has the same finding, or stops replaying before the event of `finding`. */
function isSharedWithBaseline({ kind, eventId = 0, differences }: Finding, baseline: BaselineResult): boolean {
  return baseline.findings.some((other) => {
    if (['nondeterministic', 'failed'].includes(FINDING_KINDS[other.kind])) return (other.eventId ?? 0) <= eventId;
    return (
      other.kind === kind &&
      (other.eventId ?? 0) === eventId &&
      JSON.stringify(other.differences) === JSON.stringify(differences)
    );
  });
}
