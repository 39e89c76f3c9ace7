import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { getPropertyName, type Node } from '../static-analysis/nodes.js';
import {
  guardRecursion,
  listPossibleValues,
  resolveCalleeName,
  resolveQualifiedName,
} from './expression-resolution.js';
import { getSource, type SourceFile } from './source-files.js';

const MAX_VALUE_COUNT = 16;

type Primitive = string | number;

/** The strings that an expression may evaluate to, if it is made of literals and Node's path functions. */
export function evaluateStrings(expression: Node, cwd: string): string[] {
  return [...new Set(evaluatePrimitives(expression, cwd).filter((value) => typeof value === 'string'))];
}

const evaluatePrimitives = guardRecursion(
  () => [],
  (expression, cwd: string): Primitive[] => listPossibleValues(expression).flatMap((node) => evaluateNode(node, cwd)),
);

function evaluateNode(node: Node, cwd: string): Primitive[] {
  const source = getSource(node);
  /** Applies `combine` to each combination of the operands' values. */
  const mapCombinations = (
    operands: readonly Node[],
    combine: (values: Primitive[]) => Primitive | undefined,
  ): Primitive[] =>
    operands
      .reduce<Primitive[][]>(
        (rows, operand) =>
          evaluatePrimitives(operand, cwd)
            .flatMap((value) => rows.map((row) => [...row, value]))
            .slice(0, MAX_VALUE_COUNT),
        [[]],
      )
      .flatMap((row) => combine(row) ?? []);

  switch (node.type) {
    case 'Literal':
      return typeof node.value === 'string' || typeof node.value === 'number' ? [node.value] : [];
    case 'TemplateLiteral':
      return mapCombinations(node.expressions, (values) =>
        node.quasis.map(({ value }, index) => `${value.cooked}${values[index] ?? ''}`).join(''),
      );
    case 'BinaryExpression':
      if (node.operator !== '+') return [];
      return mapCombinations([node.left, node.right], ([left, right]) =>
        typeof left === 'number' && typeof right === 'number' ? left + right : `${left}${right}`,
      );
    case 'NewExpression':
    case 'CallExpression': {
      const known = getKnownFunctions(source, cwd)[resolveCalleeName(node)];
      if (known) return mapCombinations(node.arguments, (values) => known(...values.map(String)));
      return node.callee.type === 'MemberExpression' && getPropertyName(node.callee) === 'toString'
        ? mapCombinations([node.callee.object], String)
        : [];
    }
    default: {
      const key = getPropertyName(node);
      if (node.type === 'MemberExpression' && key === 'href') return mapCombinations([node.object], String);
      if (node.type === 'MemberExpression' && key === 'pathname')
        return mapCombinations([node.object], ([url]) => toFilePath(String(url)));
      const name = resolveQualifiedName(node) ?? '';
      if (name === 'import.meta.url') return [pathToFileURL(source.file).href];
      if (/^(__|import\.meta\.)filename$/.test(name)) return [source.file];
      return /^(__|import\.meta\.)dirname$/.test(name) ? [path.dirname(source.file)] : [];
    }
  }
}

function toFilePath(url = ''): string | undefined {
  return url.startsWith('file:///') ? fileURLToPath(url) : undefined;
}

function getKnownFunctions(
  { file, sources }: SourceFile,
  cwd: string,
): Record<string, ((...values: string[]) => string | undefined) | undefined> {
  const resolveRequest = (request = ''): string | undefined =>
    sources.resolveFile(request, file) ?? (request.startsWith('.') ? path.resolve(file, '..', request) : undefined);
  const resolveUrl = (input = '', base?: string): string | undefined =>
    URL.canParse(input, base) ? new URL(input, base).href : undefined;
  return {
    __proto__: null as never,
    'require.resolve': resolveRequest,
    'import.meta.resolve': (request) => pathToFileURL(resolveRequest(request) ?? '/').href,
    'process.cwd': () => cwd,
    'path.join': path.join,
    'path.resolve': (...parts) => path.resolve(cwd, ...parts),
    'path.dirname': (name = '') => path.dirname(name),
    'path.extname': (name = '') => path.extname(name),
    'url.fileURLToPath': toFilePath,
    'url.URL': resolveUrl,
    URL: resolveUrl,
  };
}
