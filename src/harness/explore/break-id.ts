import { hash } from 'node:crypto';
import type { Finding } from '../../core/finding.js';
import { FINDING_KINDS, type FindingKind } from '../../core/finding-kinds.js';

/** These findings share the workflow's first line, and their first sentence names the handler or the activity. */
const NAMED_KINDS = new Set<FindingKind>(['handler-missing', 'query-changed', 'call-skipped', 'activity-missing']);

/**
 * Identifies a break by the text of its line, which neither the seed nor an edit elsewhere changes. The kind of a
 * nondeterminism depends on the run that shows it, so only the other kinds count, with what they are about.
 */
export function createBreakId(workflowType: string, finding: Finding | undefined): string {
  const { source, package: inPackage, kind = 'nondeterminism', signal, message } = finding ?? {};
  const lineText = source?.excerpt?.lines[source.line - source.excerpt.start]?.trim();
  const isStepDifference = FINDING_KINDS[kind] === 'nondeterministic' || kind === 'step-unrecorded';
  const subject = NAMED_KINDS.has(kind) ? message?.replace(/^After .*?: /, '').split('. ')[0] : signal;
  const parts = [source?.file, lineText, inPackage?.name, isStepDifference ? 'step' : kind, subject];
  return `${workflowType}-${hash('sha1', JSON.stringify(parts)).slice(0, 8)}`;
}
