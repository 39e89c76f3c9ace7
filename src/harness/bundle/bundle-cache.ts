import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { getCacheDirectory } from '../cache-directory.js';
import { writeFileAtomically } from '../filesystem/atomic-write.js';
import type { Bundle, BundleInputList } from '../sdk/bundle-file.js';

/** Increment it when the entry format or the bundling changes. */
const FORMAT = 3;
const MAX_IDLE_MS = 14 * 86_400_000;

/** Everything that went into a bundle, besides its options. */
export interface BundleInputs {
  readonly startedAt: number;
  /** Paths that were read or probed: a new file at a probed path changes what an import resolves to. */
  readonly files: Set<string>;
  /** Directories whose listing was read, for a dynamic import. */
  readonly directories: Set<string>;
  /** False if the bundle also depends on something that is not listed. */
  isComplete: boolean;
}

interface BundleEntryHeader {
  readonly files: readonly string[];
  readonly directories: readonly string[];
  readonly packages: Bundle['packages'];
  readonly codeBytes: number;
  /** Covers the inputs and the stored bundle, so that an edit and a damaged entry are both a miss. */
  readonly digest: string;
}

/** A hash of any value, by content: functions count by their source, class instances by their fields. */
export function fingerprintValue(value: unknown): string {
  const indexes = new Map<unknown, number>();
  const text = JSON.stringify([FORMAT, value], (_, item) => {
    if (typeof item === 'function' || typeof item === 'bigint' || item instanceof RegExp) return String(item);
    if (item === undefined) return '(undefined)';
    if (typeof item !== 'object' || item === null) return item;
    if (indexes.has(item)) return `(object ${indexes.get(item)})`;
    indexes.set(item, indexes.size);
    if (item instanceof Map || item instanceof Set) return [...item];
    return Array.isArray(item) ? item : { ...item, '(class)': item.constructor?.name };
  });
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

function tryStat(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A hash that changes when any of the inputs does. */
function computeInputsDigest({ files, directories }: BundleInputList): string {
  const hash = createHash('sha1');
  for (const file of files) {
    let stat = tryStat(file);
    // The target of a link determines which files an import resolves to.
    if (stat?.isSymbolicLink() && fs.existsSync(file)) {
      hash.update(fs.realpathSync(file));
      stat = fs.statSync(file);
    }
    hash.update(`\0${file}\0${stat?.isFile() ? stat.size : stat?.isDirectory()}\0`);
    if (stat?.isFile()) hash.update(fs.readFileSync(file));
  }
  const listings = directories.map((directory) =>
    tryStat(directory) ? fs.readdirSync(directory, { recursive: true }).sort() : [],
  );
  return hash.update(JSON.stringify(listings)).digest('hex');
}

function computeDigest(header: Omit<BundleEntryHeader, 'digest'>, body: Buffer): string {
  const summary = JSON.stringify([computeInputsDigest(header), header.packages, header.codeBytes]);
  return createHash('sha1').update(summary).update(body).digest('hex');
}

export function readCachedBundle(key: string): Bundle | undefined {
  try {
    const file = getCacheDirectory('bundles', key);
    const entry = fs.readFileSync(file);
    const headerEnd = entry.indexOf('\n');
    const header: BundleEntryHeader = JSON.parse(entry.toString('utf8', 0, headerEnd));
    const body = entry.subarray(headerEnd + 1);
    if (header.digest !== computeDigest(header, body)) return undefined;
    fs.utimes(file, new Date(), new Date(), () => {});
    return {
      code: body.toString('utf8', 0, header.codeBytes),
      map: body.subarray(header.codeBytes),
      packages: header.packages,
      inputs: { files: header.files, directories: header.directories, isComplete: true },
    };
  } catch {
    return undefined;
  }
}

/** Stores a bundle if it can. A cache that is read-only or full only makes the next run slower. */
export function writeCachedBundle(key: string, { code, map, packages }: Bundle, inputs: BundleInputs): void {
  const directory = getCacheDirectory('bundles');
  try {
    const body = Buffer.concat([Buffer.from(code), map]);
    const { startedAt } = inputs;
    const listed = {
      files: [...inputs.files],
      directories: [...inputs.directories],
      packages,
      codeBytes: body.length - map.length,
    };
    const header: BundleEntryHeader = { ...listed, digest: computeDigest(listed, body) };
    // A file that was saved while webpack ran may be in the bundle as it was before.
    const wasModifiedWhileBundling = (stat: fs.Stats | undefined): boolean =>
      Boolean(stat?.isFile() && stat.mtimeMs >= startedAt && stat.mtimeMs <= Date.now());
    if (listed.files.map(tryStat).some(wasModifiedWhileBundling)) return;

    const entry = Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), body]);
    writeFileAtomically(path.join(directory, key), entry, { mode: 0o600, flush: false });
    for (const name of fs.readdirSync(directory)) {
      const file = path.join(directory, name);
      if (/^[\da-f]{32}/.test(name) && fs.statSync(file).mtimeMs < Date.now() - MAX_IDLE_MS) fs.rmSync(file);
    }
  } catch {}
}
