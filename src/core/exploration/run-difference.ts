import { hashText } from '../simulation/random.js';
import type { Step } from '../steps/step.js';
import type { GeneratedRun, RunTrace, StepDigest } from './generated-run.js';

/**
 * How a replay of a generated run differs from the run. It only selects runs for an ordinary check, which gives the
 * verdict. Runs with the same signature usually get the same one.
 */
export interface RunDifference {
  readonly signature: string;
  /** The builds issue different steps, or the replay throws. Otherwise only values or markers differ. */
  readonly isStructural: boolean;
}

export function digestStep({ kind, name, id, task, options, payloads, failure }: Step): StepDigest {
  let contents = hashText(JSON.stringify([options, failure]));
  for (const [path, list] of Object.entries(payloads)) {
    for (const { data } of list) {
      contents = hashText(path, contents);
      for (const byte of data ?? []) contents = Math.imul(contents ^ byte, 0x01000193);
    }
  }
  // The name of a cancellation holds a timer's duration, which may change.
  return { task, label: kind === 'cancel' ? kind : `${kind} ${name}`, id, contents };
}

export function findRunDifference(run: GeneratedRun, replay: RunTrace): RunDifference | undefined {
  const isMarker = ({ label }: StepDigest): boolean => label.startsWith('patch ');
  const [recorded, replayed] = [run, replay].map(({ steps }) => steps.filter((step) => !isMarker(step))) as [
    StepDigest[],
    StepDigest[],
  ];
  const describeTask = (task: number): string => (run.closing && task >= run.lastTask ? ' when closing' : '');
  const changedLabels = new Set<string>();
  for (let index = 0; index < Math.max(recorded.length, replayed.length); index++) {
    const [expected, actual] = [recorded[index], replayed[index]];
    if (!actual && replay.failure) break;
    if (!expected || expected.label !== actual?.label || expected.id !== actual.id || expected.task !== actual.task) {
      const task = Math.min(expected?.task ?? Infinity, actual?.task ?? Infinity);
      const [left, right] = [expected, actual].map((step) => (step?.task === task ? step.label : 'nothing'));
      return { signature: `${left} becomes ${right}${describeTask(task)}`, isStructural: true };
    }
    if (expected.contents === actual.contents) continue;
    const isMoved = recorded.some(({ label, contents }) => label === actual.label && contents === actual.contents);
    changedLabels.add(`${actual.label} ${isMoved ? 'moves' : 'changes'}`);
  }
  if (replay.failure) {
    const { type, source, task } = replay.failure;
    return { signature: `${type} at ${source?.file}:${source?.line}${describeTask(task)}`, isStructural: true };
  }

  const [recordedMarkers, replayedMarkers] = [run, replay].map(({ steps }) =>
    steps.flatMap((step, index) => (isMarker(step) ? `${step.label} at ${index}` : [])).join(),
  );
  if (recordedMarkers !== replayedMarkers) {
    for (const step of run.steps)
      if (isMarker(step)) changedLabels.add(`${step.label} ${replayedMarkers ? 'moves' : 'goes'}`);
  }
  for (const name of replay.bufferedSignals)
    if (!run.bufferedSignals.includes(name)) changedLabels.add(`signal ${name} is buffered`);
  return changedLabels.size > 0 ? { signature: [...changedLabels].sort().join(', '), isStructural: false } : undefined;
}
