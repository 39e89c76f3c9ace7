import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { glob } from 'tinyglobby';
import { z } from 'zod';
import { mergeReports } from '../../core/check/merge-reports.js';
import type { Report } from '../../core/check/report.js';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { STATUSES } from '../../core/status.js';

export interface MergeOptions {
  /** The JSON reports of the shards: files, directories or globs. */
  readonly paths: readonly string[];
  readonly cwd?: string | undefined;
  /** It is not an error if no shard had a history. */
  readonly allowEmpty?: boolean | undefined;
}

const [text, number] = [z.string(), z.int().nonnegative()];
const exit = z.literal([0, 1, 2]);
const status = z.enum(STATUSES);
const problem = z.object({ code: text, message: text });

/** The fields that merging and the exit code depend on. */
const reportSchema = z.object({
  version: z.literal(1),
  exit,
  builds: z
    .array(
      z.object({
        name: text,
        role: text,
        workflowTypes: z.array(text),
        plugins: z.array(text),
        packages: z.record(text, z.array(text)),
        warnings: z.array(text),
        control: z.object({ history: text, step: text, status }).optional(),
        problem: problem.optional(),
      }),
    )
    .min(1),
  results: z.array(
    z.object({
      history: text,
      build: text,
      events: number,
      status,
      exit,
      findings: z.array(z.object({ kind: text, message: text })),
    }),
  ),
  problems: z.array(problem),
  expectations: z.array(z.object({ reason: text, selected: number, accepted: number, stale: z.boolean() })),
  selection: z.object({ query: text, matching: number, checked: number, pinned: number, gone: number }).optional(),
  shard: z
    .object({ index: number.min(1), count: number })
    .refine(({ index, count }) => index <= count)
    .optional(),
  durationMs: z.number(),
});

/** Joins the reports of shards into the one that a single check would give. It prints nothing. */
export async function merge({ paths, cwd = '.', allowEmpty }: MergeOptions): Promise<Report> {
  const files = (await Promise.all(paths.map((pattern) => findReportFiles(pattern, path.resolve(cwd))))).flat();
  const parts = files.map((file) => {
    const name = path.relative(cwd, file).replaceAll(path.sep, '/');
    return { name, report: readReport(file, name) };
  });
  return mergeReports(parts, { allowEmpty });
}

async function findReportFiles(pattern: string, cwd: string): Promise<string[]> {
  const file = path.resolve(cwd, pattern);
  const stats = statSync(file, { throwIfNoEntry: false });
  if (stats && !stats.isDirectory()) return [file];
  const found = stats
    ? await glob('**/*.json', { cwd: file, absolute: true })
    : await glob(pattern.replaceAll(path.sep, '/'), { cwd, absolute: true });
  if (found.length > 0) return found.sort();
  throw new ReplayCheckError('no-reports', `No report was found at ${pattern}.`, {
    next: 'Each shard writes one with --reporter json=FILE.',
  });
}

function readReport(file: string, name: string): Report {
  const fail = (reason: string): never => {
    throw new ReplayCheckError('bad-report', `${name} is not the JSON report of a check: ${reason}.`, {
      next: 'Each shard must write its report with --reporter json=FILE, using this version of replay-check.',
    });
  };
  const json = new TextDecoder().decode(readFileSync(file));
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    fail(json.trim() === '' ? 'it is empty' : `it is not complete JSON in UTF-8 (${getErrorMessage(error)})`);
  }
  const [issue] = reportSchema.safeParse(value).error?.issues ?? [];
  return issue ? fail(`${issue.path.join('.') || 'its content'} is missing or wrong`) : (value as Report);
}
