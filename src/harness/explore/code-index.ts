import path from 'node:path';
import type { CodeLocation } from '../../core/findings/diagnosis-context.js';
import type { Bundle } from '../sdk/bundle-file.js';
import { isInstalled, isSourceFile, SourceMap, type SourcePosition } from '../sdk/source-map.js';
import { containsRange, getParent, isFunction, type Node, walkAst } from '../static-analysis/nodes.js';
import { createPositionResolver, type TextPosition } from '../static-analysis/parser.js';
import { CodeGraph, type ReachableCode } from './code-graph.js';
import { type InstrumentedCode, instrumentCode } from './instrumentation.js';

/** The lines of a source file that one probe stands for. */
export interface ProbeRange {
  readonly probe: number;
  readonly firstLine: number;
  readonly lastLine: number;
  /** False for the range of a function, which has the probe of its first statement. */
  readonly startsStatement: boolean;
}

export interface SourceFile {
  readonly text: string;
  readonly probes: readonly ProbeRange[];
  /** The lines that have code in the bundle, unlike comments and types. */
  readonly codeLines: ReadonlySet<number>;
}

/** The static view of one build's bundle: what each workflow type reaches, and where each probe is in the source. */
export class CodeIndex {
  readonly graph: CodeGraph;
  readonly #bundle: Bundle;
  readonly #root: string;
  readonly #sourceMap: SourceMap;
  readonly #reachable = new Map<string, ReachableCode>();
  #instrumented: InstrumentedCode | undefined;
  #resolvePosition: ((offset: number) => TextPosition) | undefined;
  #sourceFiles: Map<string, SourceFile> | undefined;

  constructor(bundle: Bundle, root: string) {
    this.#bundle = bundle;
    this.#root = root;
    this.#sourceMap = new SourceMap(bundle, root);
    this.graph = new CodeGraph(bundle.code);
  }

  get instrumented(): InstrumentedCode {
    this.#instrumented ??= instrumentCode(this.#bundle.code, this.graph);
    return this.#instrumented;
  }

  getReachableCode(workflowType: string): ReachableCode {
    return this.#reachable.getOrInsertComputed(workflowType, () => this.graph.getReachableCode(workflowType));
  }

  /** The probes in the code that `workflowType` reaches, without the branches that a compiler adds for `?.` and `??`. */
  listReachableProbes(workflowType: string): number[] {
    const ranges = this.getReachableCode(workflowType).units.flatMap(({ nodes }) => nodes);
    return this.instrumented.probeNodes.flatMap((node, probe) =>
      !isLoweredBranch(node) && ranges.some((range) => containsRange(range, node)) ? probe : [],
    );
  }

  /** The source files of the code that `workflowType` reaches. */
  listReachableFiles(workflowType: string): Set<string> {
    const nodes = this.getReachableCode(workflowType).units.flatMap((unit) => unit.nodes);
    return new Set(nodes.flatMap(({ start }) => this.#getFileName(this.#locateOffset(start)) ?? []));
  }

  locateProbe(probe: number | undefined): CodeLocation {
    return this.#locateNode(this.instrumented.probeNodes[probe ?? -1]);
  }

  locateWorkflow(workflowType: string): CodeLocation {
    const nodes = this.getReachableCode(workflowType).units.flatMap((unit) => unit.nodes);
    return this.#locateNode(nodes.find(({ type }) => type !== 'Property'));
  }

  /** The build's own source files, by their path from its root. */
  getSourceFiles(): ReadonlyMap<string, SourceFile> {
    this.#sourceFiles ??= this.#collectSourceFiles();
    return this.#sourceFiles;
  }

  #collectSourceFiles(): Map<string, SourceFile> {
    const files = new Map<string, { text: string; probes: ProbeRange[]; codeLines: Set<number> }>();
    const getFile = (position: SourcePosition | undefined): ReturnType<typeof files.get> => {
      const name = this.#getFileName(position);
      if (!name || !position) return undefined;
      return files.getOrInsertComputed(name, () => ({
        text: this.#sourceMap.getSourceText(position.source) ?? '',
        probes: [],
        codeLines: new Set(),
      }));
    };
    for (const [probe, node] of this.instrumented.probeNodes.entries()) {
      if (isLoweredBranch(node)) continue;
      const block = getParent(node);
      const isFirstOfFunction =
        block.type === 'BlockStatement' && block.body[0] === node && isFunction(getParent(block));
      for (const range of isFirstOfFunction ? [node, getParent(block)] : [node]) {
        const [first, last] = [range.start, range.end - 1].map((offset) => this.#locateOffset(offset));
        if (!first) continue;
        const lastLine = Math.max(last?.source === first.source ? last.line : 0, first.line);
        getFile(first)?.probes.push({ probe, firstLine: first.line, lastLine, startsStatement: range === node });
      }
    }
    for (const { node: moduleNode } of this.graph.modules.values()) {
      walkAst(moduleNode, (node) => {
        const position =
          node.type === 'Identifier' || node.type === 'Literal' || node.type.endsWith('Statement')
            ? this.#locateOffset(node.start)
            : undefined;
        if (position) getFile(position)?.codeLines.add(position.line);
      });
    }
    return files;
  }

  #locateOffset(offset: number): SourcePosition | undefined {
    this.#resolvePosition ??= createPositionResolver(this.#bundle.code);
    return this.#sourceMap.getOriginalPosition(this.#resolvePosition(offset));
  }

  #locateNode(node: Node | undefined): CodeLocation {
    const position = node && this.#locateOffset(node.start);
    return position && this.#getFileName(position) ? { source: this.#sourceMap.getSourceLocation(position) } : {};
  }

  #getFileName(position: SourcePosition | undefined): string | undefined {
    if (!position || !isSourceFile(position.source) || isInstalled(position.source)) return undefined;
    return path.relative(this.#root, position.source).replaceAll(path.sep, '/');
  }
}

/** SWC compiles `a?.b` to `a === null || a === void 0 ? void 0 : a.b`, and `a ?? b` alike. */
function isLoweredBranch(node: Node): boolean {
  const isVoidTest = (test: Node): boolean =>
    test.type === 'BinaryExpression' && test.right.type === 'UnaryExpression' && test.right.operator === 'void';
  const parent = getParent(node);
  if (parent.type === 'LogicalExpression') return isVoidTest(node);
  return (
    parent.type === 'ConditionalExpression' && parent.test.type === 'LogicalExpression' && isVoidTest(parent.test.right)
  );
}
