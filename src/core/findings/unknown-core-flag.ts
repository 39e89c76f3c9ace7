import type { Finding } from '../finding.js';
import type { DiagnosisContext } from './diagnosis-context.js';

/** Core ignores a flag that it does not define, and so replays with the behavior from before that flag. */
export function detectUnknownCoreFlag({ history, recording, knownCoreFlags }: DiagnosisContext): Finding[] {
  const unknownFlags = knownCoreFlags ? [...recording.coreFlags].filter(([flag]) => !knownCoreFlags.has(flag)) : [];
  const [first] = unknownFlags;
  if (!first) return [];
  const eventId = first[1] + 1;
  // A workflow task records the SDK version only when it differs from that of the previous task.
  const version = history.events
    .slice(0, eventId)
    .map((event) => event.workflowTaskCompletedEventAttributes?.sdkMetadata?.sdkVersion)
    .findLast(Boolean);
  const flags = unknownFlags.map(([flag]) => flag).sort((a, b) => a - b);
  return [
    {
      kind: 'unknown-core-flag',
      eventId,
      message: `A newer SDK${version ? ` (${version})` : ''} recorded core ${flags.length > 1 ? 'flags' : 'flag'} ${flags.join(', ')}, which the build's SDK does not define. The build's SDK ignores unknown core flags, so it may replay the history differently than that SDK would.`,
      fix: `Prefer SDK ${version ? `${version} or later` : 'versions at least as new'} for these runs, also in the build that you would roll back to.`,
    },
  ];
}
