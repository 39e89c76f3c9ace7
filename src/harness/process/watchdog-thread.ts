import { writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import type { BundlePosition } from '../../core/steps/step.js';
import { killOwnProcessGroup } from './process-group.js';
import { WATCHDOG_REPORT_FD, type WatchdogReport, WatchdogSlot } from './protocol.js';

const POLL_INTERVAL_MS = 100;
/** How much one history's replay may add to the process. */
const MEMORY_LIMIT_MIB = 2048;
const MIB = 2 ** 20;

const { slots, parentPid, isDebugged } = workerData as { slots: Int32Array; parentPid: number; isDebugged: boolean };
const readSlot = (name: keyof typeof WatchdogSlot): number => Atomics.load(slots, WatchdogSlot[name]);

function getCpuTimeMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function hasParentExited(): boolean {
  try {
    // Windows keeps `ppid` after the parent's death; elsewhere a dead parent answers until it is reaped.
    return !process.kill(parentPid, 0) || process.ppid !== parentPid;
  } catch {
    return true;
  }
}

/** Pauses the main thread and returns its workflow frames, to locate the line that loops. */
async function captureWorkflowStack(): Promise<BundlePosition[]> {
  const session = new (await import('node:inspector')).Session();
  return new Promise((resolve) => {
    setTimeout(resolve, 2000, []);
    const bundles = new Set<string>();
    session.connectToMainThread();
    session.on('Debugger.scriptParsed', ({ params }) => {
      if (params.url.includes('workflow-bundle')) bundles.add(params.scriptId);
    });
    session.on('Debugger.paused', ({ params }) => {
      const locations = params.callFrames
        .map(({ location }) => location)
        .filter((location) => bundles.has(location.scriptId));
      // Between two microtasks, no workflow code is on the stack.
      if (locations.length === 0) return session.post('Debugger.stepInto');
      resolve(
        locations
          .slice(0, 50)
          .map((location) => ({ line: location.lineNumber + 1, column: location.columnNumber ?? 0 })),
      );
    });
    session.post('Debugger.enable');
    session.post('Debugger.pause');
  });
}

async function terminateProcess(cause: WatchdogReport['cause'], limit: number): Promise<void> {
  clearInterval(timer);
  try {
    const job = readSlot('JobId');
    const stack = cause !== 'stalled' && readSlot('InWorkflow') ? await captureWorkflowStack() : [];
    writeSync(WATCHDOG_REPORT_FD, JSON.stringify({ cause, jobId: job, limit, stack } satisfies WatchdogReport));
  } finally {
    killOwnProcessGroup();
  }
}

let progress = { count: -1, pollCount: 0, cpuMs: 0 };
let memory = { jobId: -1, baseRss: 0 };

const timer = setInterval(() => {
  if (hasParentExited()) killOwnProcessGroup();
  if (isDebugged) return;

  // Counting polls instead of wall time keeps a suspended process from timing out.
  if (readSlot('ProgressCount') === progress.count) progress.pollCount++;
  else progress = { count: readSlot('ProgressCount'), pollCount: 0, cpuMs: getCpuTimeMs() };
  const waitedMs = progress.pollCount * POLL_INTERVAL_MS;

  const rss = process.memoryUsage.rss();
  if (readSlot('JobId') !== memory.jobId) memory = { jobId: readSlot('JobId'), baseRss: rss };

  if (readSlot('InWorkflow')) {
    if (rss - memory.baseRss > MEMORY_LIMIT_MIB * MIB) return void terminateProcess('out-of-memory', MEMORY_LIMIT_MIB);
    // CPU time decides, so that a busy machine causes no false alarm.
    const limit = readSlot('YieldTimeoutMs');
    const overdue = Math.min(waitedMs, getCpuTimeMs() - progress.cpuMs) > limit || waitedMs > 20 * limit;
    if (overdue) void terminateProcess('never-yields', limit);
  } else if (readSlot('StallTimeoutMs') > 0 && waitedMs > readSlot('StallTimeoutMs')) {
    void terminateProcess('stalled', readSlot('StallTimeoutMs'));
  }
}, POLL_INTERVAL_MS);
