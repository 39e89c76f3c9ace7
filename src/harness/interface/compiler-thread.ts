// The worker thread that drives the TypeScript compiler. It answers the one request in `workerData`.
import { hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { version as typescriptVersion } from 'typescript';
import writeFileAtomic from 'write-file-atomic';
import type { BuildInterface } from '../../core/interface/build-interface.js';
import { getCacheDirectory } from '../cache-directory.js';
import type { CompiledInterface } from './compile-interface.js';
import { areInputsUnchanged } from './compiler-inputs.js';
import type { BuildEntryPoints } from './workflow-program.js';

export interface CompilerRequest {
  readonly entryPoints: BuildEntryPoints;
  /** Asks for these files' diagnostics. Without it, the request is for the build's interface. */
  readonly filesToTypeCheck?: readonly string[];
}

/** The reader's own code is part of the key, so that a release which reads types differently finds no old entry. */
function getEntryPath(entryPoints: BuildEntryPoints): string {
  const readerCode = fs
    .globSync('*.js', { cwd: import.meta.dirname })
    .sort()
    .map((name) => fs.readFileSync(path.join(import.meta.dirname, name), 'utf8'));
  return getCacheDirectory(
    'interfaces',
    hash('sha256', JSON.stringify([entryPoints, typescriptVersion, readerCode])).slice(0, 32),
  );
}

function readCachedInterface(entryPath: string): BuildInterface | undefined {
  try {
    const { buildInterface, inputs }: CompiledInterface = JSON.parse(fs.readFileSync(entryPath, 'utf8'));
    if (!areInputsUnchanged(inputs)) return undefined;
    fs.utimes(entryPath, new Date(), new Date(), () => {});
    return buildInterface;
  } catch {
    return undefined;
  }
}

async function compileAndCacheInterface(entryPoints: BuildEntryPoints, entryPath: string): Promise<BuildInterface> {
  const { compileBuildInterface } = await import('./compile-interface.js');
  const compiled = compileBuildInterface(entryPoints);
  try {
    fs.mkdirSync(path.dirname(entryPath), { recursive: true });
    // The compiler may have read either version of a file that was saved meanwhile.
    if (areInputsUnchanged(compiled.inputs))
      writeFileAtomic.sync(entryPath, JSON.stringify(compiled), { fsync: false });
  } catch {
    // A cache that is read-only or full only makes the next run slower.
  }
  return compiled.buildInterface;
}

async function handleRequest({ entryPoints, filesToTypeCheck }: CompilerRequest): Promise<unknown> {
  if (filesToTypeCheck)
    return (await import('./compile-interface.js')).compileDiagnostics(entryPoints, filesToTypeCheck);
  const entryPath = getEntryPath(entryPoints);
  return readCachedInterface(entryPath) ?? compileAndCacheInterface(entryPoints, entryPath);
}

parentPort?.postMessage(await handleRequest(workerData));
