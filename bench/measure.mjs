// Times whole processes, and makes the rows of the benchmark's table.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { execa } from 'execa';

export const REPOSITORY_ROOT = path.resolve(import.meta.dirname, '..');
export const CLI_PATH = path.join(REPOSITORY_ROOT, 'bin/replay-check.js');
export const STOCK_SCRIPT_PATH = path.join(import.meta.dirname, 'stock.cjs');

const temporaryRoot = fs.mkdtempSync(path.join(os.tmpdir(), 'replay-check-bench-'));
process.on('exit', () => fs.rmSync(temporaryRoot, { recursive: true, force: true }));
export const createTempDirectory = () => fs.mkdtempSync(path.join(temporaryRoot, 'run-'));

/** The resident memory of a process and all below it, in MiB. */
async function measureTreeMemory(root) {
  const { stdout } = await execa('ps', ['-A', '-o', 'pid=,ppid=,rss=']);
  const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const sum = (pid) =>
    rows.reduce((total, [id, parent, rss]) => total + (id === pid ? rss : parent === pid ? sum(id) : 0), 0);
  return sum(root) / 1024;
}

/** Runs `node ARGS` to its end, with an empty cache unless one is given. Sampling memory costs time, so it is opt-in. */
export async function measureProcess(
  args,
  { cache = createTempDirectory(), exit = 0, memory = false, cwd = createTempDirectory(), env } = {},
) {
  const start = performance.now();
  const child = execa(process.execPath, args, {
    cwd,
    reject: false,
    maxBuffer: 2 ** 29,
    env: { REPLAY_CHECK_CACHE_DIR: cache, ...env },
  });
  let peak = 0;
  const sampler = memory && setInterval(async () => (peak = Math.max(await measureTreeMemory(child.pid), peak)), 250);
  const { exitCode, stdout, stderr } = await child;
  clearInterval(sampler);
  if (exitCode !== exit)
    throw new Error(
      `node ${args.join(' ')} exited with ${exitCode}, not ${exit}:\n${stdout.slice(-2000)}\n${stderr.slice(-2000)}`,
    );
  return { seconds: (performance.now() - start) / 1000, peak, stdout };
}

/** The median of each of several measurements, which are interleaved so that machine load affects them equally. */
export async function measureMedians(rounds, ...measurements) {
  const samples = measurements.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, measure] of measurements.entries()) samples[i].push(await measure());
  }
  return samples.map((list) => list.sort((a, b) => a.seconds - b.seconds)[Math.floor(rounds / 2)]);
}

const formatSeconds = (run) => `${run.seconds.toFixed(2)} s`;

/** A row that says how many times faster than the reference. */
export function createSpeedUpRow(name, measured, reference, atLeast) {
  const ratio = reference.seconds / measured.seconds;
  return {
    name,
    measured: formatSeconds(measured),
    reference: formatSeconds(reference),
    ratio,
    target: `≥ ${atLeast}× faster`,
    met: ratio >= atLeast,
  };
}

/** A row that says how many times as long as the reference. Without a limit, it only informs. */
export function createCostRow(name, measured, reference, atMost) {
  const ratio = measured.seconds / reference.seconds;
  return {
    name,
    measured: formatSeconds(measured),
    reference: formatSeconds(reference),
    ratio,
    target: atMost ? `≤ ${atMost}× as long` : '',
    met: !atMost || ratio <= atMost,
  };
}

const createPeakRow = (name, measured, reference) => ({
  name,
  measured: `${Math.round(measured.peak)} MiB`,
  reference: `${Math.round(reference.peak)} MiB`,
  ratio: measured.peak / reference.peak,
});

export function createPeakRatioRow(name, measured, reference, atMost) {
  const row = createPeakRow(name, measured, reference);
  return { ...row, target: `≤ ${atMost}× as much`, met: row.ratio <= atMost };
}

export function createPeakLimitRow(name, measured, reference, mebibytes) {
  return { ...createPeakRow(name, measured, reference), target: `< ${mebibytes} MiB`, met: measured.peak < mebibytes };
}
