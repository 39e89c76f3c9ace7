import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import type { SdkLocation } from './locate-sdk.js';

/** Core has no API for its flags, but its Rust source ships in `@temporalio/core-bridge`, in one of two layouts. */
const FLAGS_SOURCE_GLOB = 'sdk-core/{core,crates/sdk-core}/src/internal_flags.rs';

/** The core flags that an SDK defines. Undefined if its install omits core's source. */
export function readKnownCoreFlags({ directory }: Pick<SdkLocation, 'directory'>): ReadonlySet<number> | undefined {
  const require = createRequire(path.join(directory, 'package.json'));
  const bridgeDirectory = path.dirname(require.resolve('@temporalio/core-bridge/package.json'));
  const [file] = fs.globSync(FLAGS_SOURCE_GLOB, { cwd: bridgeDirectory });
  const source = file && fs.readFileSync(path.join(bridgeDirectory, file), 'utf8');
  const variants = source && /enum CoreInternalFlags \{(.*?)\n\}/s.exec(source)?.[1];
  return variants ? new Set(variants.matchAll(/^\s*\w+ = (\d+),/gm).map(([, flag]) => Number(flag))) : undefined;
}
