import type { PackageLocation, SourceLocation } from '../finding.js';

/** Stands, in a computed id, for the part that only a run knows. */
export const WILDCARD = '\u0000';

/** A call of `patched` or `deprecatePatch` in a build's code. Through a wrapper, it is the call that gives the id. */
export interface PatchCallSite {
  readonly id: string;
  /** The id is only known in part, if at all. */
  readonly computed: boolean;
  readonly call: 'patched' | 'deprecatePatch';
  /** False for a call that only looks like a gate, on an object that could be anything. */
  readonly certain: boolean;
  readonly source?: SourceLocation;
  readonly package?: PackageLocation;
  /** The probe that tells whether a replay made the call. */
  readonly probe: number;
  /** The workflow types that can reach the call, among other exported names. Absent if any may. */
  readonly reachedFrom?: readonly string[] | undefined;
}

/** A gate as a report shows it. */
export interface PatchCallLocation extends Pick<PatchCallSite, 'call' | 'source' | 'package'> {
  /** What is known of a computed id, with `*` for the rest. */
  readonly pattern?: string;
  /** A recorded task of some history made this call. */
  readonly reached: boolean;
}

/** Whether the site's id is, or may turn out to be, this one. */
export function mayHavePatchId(site: PatchCallSite, id: string): boolean {
  const [first = '', ...parts] = site.id.split(WILDCARD);
  const last = parts.pop();
  if (last === undefined) return first === id;
  let offset = id.startsWith(first) ? first.length : Infinity;
  for (const part of parts)
    offset = id.includes(part, offset) ? Math.max(id.indexOf(part, offset), offset) + part.length : Infinity;
  return id.endsWith(last) && offset <= id.length - last.length;
}

/** The SDK gates some of its own changes. Users can take no step for those. */
export function isSdkPatch(id: string): boolean {
  return /^__(sdk|temporal)_internal_/.test(id);
}

/** Whether the code alone shows that this is a gate, and which. */
export function hasStaticId({ certain, computed }: PatchCallSite): boolean {
  return certain && !computed;
}

/** Each location once, in the order of the sites. */
export function toCallLocations(
  sites: readonly PatchCallSite[],
  wasExecuted: (probe: number) => boolean,
): PatchCallLocation[] {
  const locations = sites.map(({ id, computed, call, source, package: inPackage, probe }): PatchCallLocation => {
    const pattern = id.replace(new RegExp(`${WILDCARD}+`, 'g'), '*');
    return { call, source, package: inPackage, ...(computed && { pattern }), reached: wasExecuted(probe) };
  });
  return [...new Map(locations.map((location) => [JSON.stringify(location), location])).values()];
}
