import type { PatchEntry } from '../../core/patches/ledger.js';
import { formatShellCommand } from '../../core/shell-command.js';
import type { ProjectOptions } from '../project/project.js';

/** The commands that list the goldens which block a patch's step. With `--yes`, they delete them. */
export function formatRetireCommand({ id, blockers }: PatchEntry, options: ProjectOptions): string {
  const flagValues = {
    config: options.config,
    workflows: options.workflows,
    'worker-options': options.workerOptions,
    bundle: options.bundle,
  };
  const projectFlags = Object.entries(flagValues).flatMap(([flag, value]) =>
    typeof value === 'string' ? [`--${flag}`, value] : [],
  );
  return blockers
    .map(({ kind }) =>
      formatShellCommand([
        'replay-check',
        'retire',
        kind === 'no-marker' ? '--patch' : '--marker',
        id,
        ...projectFlags,
      ]),
    )
    .join(' && ');
}
