import type { ShardMetadata } from '../../core/check/report.js';
import type { Shard } from '../../core/shard.js';
import type { Project } from '../project/project.js';
import type { Checker } from './checker.js';
import { computeFingerprint, type FingerprintSettings } from './fingerprint.js';

/** What `merge` needs to tell whether shards belong to one command. A build that can't run has no fingerprint. */
export async function describeShard(
  project: Project,
  checker: Checker,
  shard: Shard,
  { strict = project.config.strict, ...settings }: FingerprintSettings & { readonly strict?: boolean | undefined },
): Promise<ShardMetadata> {
  const areBuildsUsable = await checker.waitForBuilds();
  const fingerprint = areBuildsUsable
    ? await computeFingerprint(project, checker, settings).catch(() => undefined)
    : undefined;
  return { ...shard, fingerprint, strict, control: project.config.control };
}
