import { createRequire } from 'node:module';
import path from 'node:path';
import type * as TraceMapping from '@jridgewell/trace-mapping';
import type { SourceLocation } from '../../core/finding.js';
import type { CodeLocation } from '../../core/findings/diagnosis-context.js';
import type { BundlePosition } from '../../core/steps/step.js';
import { type Bundle, findOwningPackage } from './bundle-file.js';
import { listBundlePositions } from './run-observer.js';

/** A position in a source file. The column counts from 1. */
export interface SourcePosition extends BundlePosition {
  readonly source: string;
}

const SDK_PACKAGE = /^@temporalio\/(workflow|common|proto|worker)$/;
const EXCERPT_RADIUS = 2;
const MAX_EXCERPT_LINE_LENGTH = 240;

/** Maps positions in a bundle to locations in the user's files. The source map is parsed on first use. */
export class SourceMap {
  readonly #bundle: Bundle;
  readonly #root: string;
  /** Each method of a call site is a call into V8, and a loop captures the same frames many times. */
  readonly #positionsByOffset = new Map<number, BundlePosition[]>();
  /** The name under which V8 runs the bundle. */
  readonly filename: string;
  #parsed: { library: typeof TraceMapping; map: TraceMapping.TraceMap } | undefined;

  constructor(bundle: Bundle, root: string, filename = '') {
    this.#bundle = bundle;
    this.#root = root;
    this.filename = filename;
  }

  get #tracer(): { library: typeof TraceMapping; map: TraceMapping.TraceMap } {
    if (!this.#parsed) {
      const library: typeof TraceMapping = createRequire(import.meta.url)('@jridgewell/trace-mapping');
      this.#parsed = { library, map: new library.TraceMap(new TextDecoder().decode(this.#bundle.map)) };
    }
    return this.#parsed;
  }

  getOriginalPosition({ line, column }: BundlePosition): SourcePosition | undefined {
    const { library, map } = this.#tracer;
    const segment = library.traceSegment(map, line - 1, column) ?? library.decodedMappings(map)[line - 1]?.[0];
    if (!segment || segment.length === 1) return undefined;
    return { source: map.sources[segment[1]] ?? '', line: segment[2] + 1, column: segment[3] + 1 };
  }

  /** Returns the position at which `code`, such as the text of a function, starts in the bundle. */
  findCodePosition(code: string): BundlePosition | undefined {
    const offset = this.#bundle.code.indexOf(code);
    if (offset < 0) return undefined;
    const lines = this.#bundle.code.slice(0, offset).split('\n');
    return { line: lines.length, column: lines.at(-1)?.length ?? 0 };
  }

  /** Returns the current call stack's positions in the bundle, innermost first. */
  captureStack(): BundlePosition[] {
    const { prepareStackTrace, stackTraceLimit } = Error;
    Object.assign(Error, { prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites, stackTraceLimit: 60 });
    const sites = new Error().stack as unknown as NodeJS.CallSite[];
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
    const positions: BundlePosition[] = [];
    for (const site of sites) {
      if (site.getFileName() !== this.filename) continue;
      const offset = site.getPosition();
      if (!this.#positionsByOffset.has(offset))
        this.#positionsByOffset.set(offset, listBundlePositions([site], this.filename));
      positions.push(...(this.#positionsByOffset.get(offset) ?? []));
    }
    return positions;
  }

  /** Source-maps the stack traces of errors in workflow code, as the SDK's worker does. */
  mapErrorStacks(): void {
    const mapped = new Map<number, string | undefined>();
    Error.prepareStackTrace = (error, sites) => {
      const frames = sites.map((site) => {
        if (site.getFileName() !== this.filename) return `\n    at ${site}`;
        const offset = site.getPosition();
        if (!mapped.has(offset)) {
          const [position] = listBundlePositions([site], this.filename);
          const original = position && this.getOriginalPosition(position);
          mapped.set(offset, original && `${original.source}:${original.line}:${original.column}`);
        }
        const name = [site.isToplevel() ? null : site.getTypeName(), site.getFunctionName()].filter(Boolean).join('.');
        const frameLocation = mapped.get(offset) ?? 'workflow-bundle.js';
        return name ? `\n    at ${name} (${frameLocation})` : `\n    at ${frameLocation}`;
      });
      return Error.prototype.toString.call(error) + frames.join('');
    };
  }

  locateStack(stack: readonly BundlePosition[]): CodeLocation {
    const frames = stack.map((position) => this.getOriginalPosition(position));
    // The frames between the SDK's handler and the SDK function that was called are interceptors, and are skipped.
    const isInSdk = frames.map((frame) => frame?.source === frames[0]?.source);
    const firstOuterIndex = isInSdk.indexOf(false);
    const hasInterceptors = stack[firstOuterIndex - 1]?.endsInterceptors;
    const startIndex = hasInterceptors ? Math.max(isInSdk.indexOf(true, firstOuterIndex), 0) : 0;
    return this.#locateFrames(frames.slice(startIndex).filter((frame) => frame !== undefined));
  }

  /** `text` is a source-mapped stack trace. */
  locateStackTrace(text: string): CodeLocation {
    const frames = [...text.matchAll(/^\s+at (?:[^(\n]* \()?(.+):(\d+):(\d+)\)?$/gm)];
    return this.#locateFrames(
      frames.map(([, source = '', line, column]) => ({ source, line: Number(line), column: Number(column) })),
    );
  }

  /** Returns the innermost frame in the user's code, and the first package above it other than the SDK. */
  #locateFrames(frames: readonly SourcePosition[]): CodeLocation {
    let inPackage: CodeLocation = {};
    for (const frame of frames) {
      // In a prebuilt bundle, a package's unpublished source has no text, and a path that may look like the user's.
      if (!isSourceFile(frame.source) || !this.getSourceText(frame.source)) continue;
      if (!isInstalled(frame.source)) return { source: this.getSourceLocation(frame), ...inPackage };
      const owner = findOwningPackage(frame.source);
      if (owner && !inPackage.package && !SDK_PACKAGE.test(owner.name)) {
        const file = toPosixPath(path.relative(owner.directory, frame.source));
        inPackage = { package: { name: owner.name, version: owner.version, file, line: frame.line } };
      }
    }
    return inPackage;
  }

  getSourceLocation({ source, line, column }: SourcePosition): SourceLocation {
    const file = toPosixPath(path.relative(this.#root, source));
    const start = Math.max(line - EXCERPT_RADIUS, 1);
    const lines = this.getSourceText(source)
      ?.split(/\r?\n/)
      .slice(start - 1, line + EXCERPT_RADIUS);
    if (!lines) return { file, line, column };
    return {
      file,
      line,
      column,
      excerpt: { start, lines: lines.map((text) => text.slice(0, MAX_EXCERPT_LINE_LENGTH)) },
    };
  }

  getSourceText(source: string): string | undefined {
    const { map } = this.#tracer;
    return map.sourcesContent?.[map.sources.indexOf(source)] ?? undefined;
  }
}

export function isInstalled(source: string): boolean {
  return /[\\/]node_modules[\\/]/.test(source);
}

/** Excludes the modules that webpack and the SDK generate. */
export function isSourceFile(source: string): boolean {
  return path.isAbsolute(source) && !source.endsWith('-autogenerated-entrypoint.cjs');
}

function toPosixPath(file: string): string {
  return file.replaceAll(path.sep, '/');
}
