import { z } from 'zod';
import { ReplayCheckError } from '../error.js';

export const MANIFEST_VERSION = 1;

/** Loose, so that keys which a later release adds survive a rewrite by this one. */
const goldenEntrySchema = z.looseObject({
  file: z.string().regex(/^[^/\\]+\.json$/, 'It must name a JSON file beside the manifest.'),
  scenario: z.string(),
  /** Absent for the history of a closed run. */
  hold: z.string().optional(),
  /** Absent for the scenario's first run; otherwise `run-2`, `child-1` and so on. */
  run: z.string().optional(),
  /** For a rehearsed run, the waiting point at which workers were switched. */
  switchedAt: z.string().optional(),
  workflowType: z.string(),
  path: z.string(),
  /** The patch ids of its markers, except deprecated ones. */
  markers: z.array(z.string()),
  recordedAt: z.iso.datetime({ offset: true }),
  namespace: z.string(),
  /** The longest duration that a timer was shortened to. */
  timerCapMs: z.number().optional(),
  /** By timer id, the duration that the workflow requested for each shortened timer. */
  timerDurationsMs: z.record(z.string(), z.number()).optional(),
  /** The builds that executed the run, in order. */
  builds: z.array(
    z.looseObject({
      name: z.string(),
      revision: z.string().optional(),
      dirty: z.boolean().optional(),
      declinePatches: z.array(z.string()).optional(),
      packages: z.record(z.string(), z.string()),
    }),
  ),
});

const manifestSchema = z.looseObject({ version: z.literal(MANIFEST_VERSION), histories: z.array(goldenEntrySchema) });

export type GoldenEntry = z.output<typeof goldenEntrySchema>;
export type GoldenManifest = z.output<typeof manifestSchema>;

/** Identifies what a golden records. One slot can have several goldens, each with another path. */
export type GoldenSlot = Pick<GoldenEntry, 'scenario' | 'hold' | 'run' | 'switchedAt'>;

export function isSameSlot(a: GoldenSlot, b: GoldenSlot): boolean {
  return a.scenario === b.scenario && a.hold === b.hold && a.run === b.run && a.switchedAt === b.switchedAt;
}

export function parseManifest(value: unknown, name: string): GoldenManifest {
  const parsed = manifestSchema.safeParse(value);
  if (parsed.success) return parsed.data;
  const { version } = Object(value);
  if (version > MANIFEST_VERSION) {
    throw new ReplayCheckError('bad-manifest', `${name} has version ${version}, which a later release wrote.`, {
      next: 'Upgrade replay-check.',
    });
  }
  throw new ReplayCheckError('bad-manifest', `${name} is not a valid manifest:\n${z.prettifyError(parsed.error)}`, {
    next: 'Correct it, or restore it from version control. docs/golden-histories.md describes the format.',
  });
}
