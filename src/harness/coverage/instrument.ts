import path from 'node:path';
import type { CodeLine } from '../../core/coverage/coverage.js';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { isSdkPatch, type PatchCallSite } from '../../core/patches/patch-call-site.js';
import type { Bundle } from '../sdk/bundle-file.js';
import { isInstalled, isSourceFile, SourceMap, type SourcePosition } from '../sdk/source-map.js';
import { BundleIndex } from '../static-analysis/bundle-index.js';
import { createPositionResolver } from '../static-analysis/parser.js';
import { findPatchCalls } from '../static-analysis/patch-calls.js';
import { findReachingExports } from '../static-analysis/reachability.js';
import { findExecutableNodes, ProbeInserter } from './probes.js';

/** The gates and lines of a build, each with its probe. */
export interface BundleOutline {
  readonly sites: readonly PatchCallSite[];
  readonly lines: readonly CodeLine[];
}

export interface InstrumentOptions {
  /** Also probe each statement and branch of the user's code. */
  readonly probeLines: boolean;
}

/** Finds a bundle's gates and, if asked, the user's lines, and puts a probe on each. */
export function instrumentBundle(
  bundle: Bundle,
  root: string,
  { probeLines }: InstrumentOptions,
): { bundle: Bundle; outline: BundleOutline } {
  const bundleIndex = parseBundle(bundle.code);
  const calls = findPatchCalls(bundleIndex)?.filter(({ id }) => !isSdkPatch(id));
  if (!calls || bundleIndex.modules.size === 0) throw createUnreadableBundleError("the SDK's patched() is not in it");
  const map = new SourceMap(bundle, root);
  const probes = new ProbeInserter();
  const getPosition = createPositionResolver(bundle.code);

  const sites = calls.map(({ node, ...call }): PatchCallSite => {
    const { source, package: inPackage } = map.locateStack([getPosition(node.start)]);
    return {
      ...call,
      ...(source && { source: { file: source.file, line: source.line } }),
      ...(inPackage && { package: inPackage }),
      probe: probes.addToCall(node),
      reachedFrom: findReachingExports(bundleIndex, node),
    };
  });

  const lines: CodeLine[] = [];
  const isUserSource = (position: SourcePosition | undefined): position is SourcePosition =>
    position !== undefined && isSourceFile(position.source) && !isInstalled(position.source);
  for (const [id, module] of probeLines ? bundleIndex.modules : []) {
    for (const part of isInstalled(id) ? [] : findExecutableNodes(module)) {
      const position = map.getOriginalPosition(getPosition(part.start));
      if (!isUserSource(position)) continue;
      const file = path.relative(root, position.source).replaceAll(path.sep, '/');
      lines.push({ file, line: position.line, probe: probes.add(part) });
    }
  }
  return { bundle: { ...bundle, code: probes.applyTo(bundle.code) }, outline: { sites, lines } };
}

function parseBundle(code: string): BundleIndex {
  try {
    return new BundleIndex(code);
  } catch (cause) {
    throw createUnreadableBundleError(getErrorMessage(cause));
  }
}

function createUnreadableBundleError(reason: string): ReplayCheckError {
  return new ReplayCheckError('bad-bundle', `The bundle's code can't be searched: ${reason}.`, {
    next: "Make it with the SDK's bundleWorkflowCode, and leave webpack's mode and optimization as the SDK has them.",
  });
}
