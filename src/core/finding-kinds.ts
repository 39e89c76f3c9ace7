import { getWorstStatus, type Status } from './status.js';

/** The status that each kind of finding gives a result. `pass` marks a note. Each has a section in docs/findings.md. */
export const FINDING_KINDS = {
  'step-added': 'nondeterministic',
  'step-removed': 'nondeterministic',
  'step-renamed': 'nondeterministic',
  'steps-reordered': 'nondeterministic',
  'step-made-local': 'nondeterministic',
  'step-id-changed': 'nondeterministic',
  'ends-early': 'nondeterministic',
  'ends-differently': 'nondeterministic',
  'random-shifted': 'nondeterministic',
  'gate-removed': 'nondeterministic',
  'gate-renamed': 'nondeterministic',
  'gate-moved': 'nondeterministic',
  'update-renamed': 'nondeterministic',
  nondeterminism: 'nondeterministic',
  'workflow-missing': 'failed',
  'unknown-sdk-flag': 'failed',
  'task-failed': 'failed',
  'never-yields': 'failed',
  'out-of-memory': 'failed',
  'schedule-workflow-missing': 'failed',
  'calls-swapped': 'unsafe',
  'step-unrecorded': 'unsafe',
  'step-too-early': 'unsafe',
  'rename-unnoticed': 'unsafe',
  'signal-dropped': 'unsafe',
  'continuation-fails': 'unsafe',
  'step-input-invalid': 'unsafe',
  'never-finishes': 'unsafe',
  'call-repeated': 'unsafe',
  'call-skipped': 'unsafe',
  'handler-missing': 'unsafe',
  'activity-missing': 'unsafe',
  'activity-input-outdated': 'unsafe',
  'schedule-arguments-mismatch': 'unsafe',
  'input-changed': 'changed',
  'options-changed': 'changed',
  'result-changed': 'changed',
  'query-changed': 'changed',
  'closed-run-differs': 'changed',
  'signal-unhandled': 'pass',
  'retry-policy-unset': 'pass',
  'unknown-core-flag': 'pass',
  'payloads-not-compared': 'pass',
  'run-freed': 'pass',
  'task-refused': 'pass',
  'not-started': 'unchecked',
  'schedule-unchecked': 'unchecked',
  'unreadable-history': 'error',
  'missing-codec': 'error',
  'build-problem': 'error',
  'replay-crashed': 'error',
  'unconfirmed-run': 'error',
} as const satisfies Record<string, Status>;

export type FindingKind = keyof typeof FINDING_KINDS;

/** The status of a result with these findings. */
export function getFindingsStatus(findings: readonly { readonly kind: FindingKind }[]): Status {
  return getWorstStatus(findings.map(({ kind }) => FINDING_KINDS[kind]));
}

/** Whether a replay with these findings processed every event of the history. */
export function isReplayComplete(findings: readonly { readonly kind: FindingKind }[]): boolean {
  return !['nondeterministic', 'failed', 'error'].includes(getFindingsStatus(findings));
}
