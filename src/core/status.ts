/** Every status, from best to worst. */
export const STATUSES = ['pass', 'unchecked', 'changed', 'unsafe', 'nondeterministic', 'failed', 'error'] as const;

export type Status = (typeof STATUSES)[number];
export type ExitCode = 0 | 1 | 2;

export function getWorstStatus(statuses: readonly Status[]): Status {
  return statuses.reduce(
    (worst, status) => (STATUSES.indexOf(status) > STATUSES.indexOf(worst) ? status : worst),
    'pass',
  );
}

export function getWorstExitCode(exitCodes: Iterable<ExitCode>): ExitCode {
  return Math.max(0, ...new Set(exitCodes)) as ExitCode;
}

/** Whether a run with this status would go wrong on the build. */
export function isBreakingStatus(status: Status): boolean {
  return status === 'unsafe' || status === 'nondeterministic' || status === 'failed';
}

export function getExitCode(status: Status, strict: boolean): ExitCode {
  if (status === 'error') return 2;
  return isBreakingStatus(status) || (strict && status === 'changed') ? 1 : 0;
}
