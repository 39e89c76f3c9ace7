import { runCliJson } from '../../project.js';

/** Resolves to the report, and to the terminal output with its whitespace collapsed. */
export async function runRehearsal(directory, args, concurrency = 1) {
  // Each concurrent run needs a namespace, with workers of each build.
  const flags = ['--concurrency', String(concurrency), '--reporter', 'terminal'];
  const { report, stderr, exitCode } = await runCliJson(directory, ['rehearse', ...args, ...flags]);
  if (exitCode !== report.exit) throw new Error(`Exit ${exitCode}, with a report that says ${report.exit}: ${stderr}`);
  return { report, text: stderr.replace(/\s+/g, ' ') };
}

/** The statuses of the upgrade, the plain rollback, declining, and rolling forward. */
export const listStatuses = ({ verdict }) => Object.values(verdict).map(({ status }) => status);

export const listSwitches = ({ rehearsals }, scenario, direction) =>
  rehearsals.filter((report) => report.scenario === scenario && (!direction || report.direction === direction));

export const listBrokenPoints = (report, scenario, direction) =>
  listSwitches(report, scenario, direction)
    .filter(({ faults }) => faults.length > 0)
    .map(({ point }) => point.waitingFor);
