// The project's source files, parsed. Discovery runs none of them: a worker's file connects and polls when it loads.
import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { getErrorMessage } from '../../core/error.js';
import { SourceLocator } from '../compilation/source-locator.js';
import { runGit, splitRecords } from '../git.js';
import { isInNodeModules } from '../paths.js';
import { findAncestor, getParent, type Identifier, type Node, type NodeOfType } from '../static-analysis/nodes.js';
import { parseSource } from '../static-analysis/parser.js';
import { ScopeIndex } from '../static-analysis/scopes.js';
import { resolveFile } from './module-resolution.js';

const SOURCE_FILE_PATTERN = /\.[cm]?[jt]sx?$/;
const TEST_FILE_PATTERN = /(^|\/)(tests?|__tests__|__mocks__|mocha|e2e|fixtures)\/|[.-](test|spec)\.\w+$/;
const COMPILED_CODE_PATTERN = /^\/\/# sourceMappingURL=|^Object\.defineProperty\(exports, "__esModule"/m;
const MAX_SOURCE_BYTES = 1_000_000;

/** A node whose properties are read without narrowing its type. */
// biome-ignore lint/suspicious/noExplicitAny: many node types share these properties
export type UntypedNode = Record<string, any>;

export interface SourceFile {
  readonly file: string;
  readonly text: string;
  readonly program: NodeOfType<'Program'>;
  readonly sources: ProjectSources;
}

const sourcesByProgram = new WeakMap<Node, SourceFile>();
const scopesByRoot = new WeakMap<Node, ScopeIndex>();

/** The source files under one directory, each read and parsed at most once. */
export class ProjectSources {
  readonly locator = new SourceLocator();
  readonly parseErrors = new Map<string, string>();
  /** The files to search: no tests, and none that git ignores. */
  readonly files: readonly string[];
  /** An expression whose value is `undefined`. */
  readonly undefinedNode: Node;
  readonly #contents = new Map<string, Buffer>();
  readonly #parsed = new Map<string, SourceFile | undefined>();
  readonly #resolved = new Map<string, string | undefined>();

  constructor(files: readonly string[]) {
    this.files = files;
    this.undefinedNode = (this.#parse('undefined.js', 'undefined').program.body[0] as UntypedNode).expression;
  }

  static async open(directory: string, additionalFiles: readonly string[] = []): Promise<ProjectSources> {
    return new ProjectSources([...new Set([...(await listSourceFiles(directory)), ...additionalFiles])]);
  }

  read(file: string): SourceFile | undefined {
    return this.#parsed.getOrInsertComputed(file, () => {
      if (!SOURCE_FILE_PATTERN.test(file)) return undefined;
      try {
        return this.#parse(file, new TextDecoder().decode(readFileSync(file)).replaceAll('\r\n', '\n'));
      } catch (error) {
        this.parseErrors.set(file, getErrorMessage(error));
        return undefined;
      }
    });
  }

  resolveFile(request: string, from: string): string | undefined {
    return this.#resolved.getOrInsertComputed(`${from}\0${request}`, () => resolveFile(request, from, this.locator));
  }

  /** The files that contain every one of `texts` and are no compiler's output. */
  search(...texts: readonly string[]): string[] {
    return this.files.filter((file) => {
      const content = this.#contents.getOrInsertComputed(file, readSearchableContent);
      return texts.every((text) => content.includes(text)) && !COMPILED_CODE_PATTERN.test(content.toString());
    });
  }

  #parse(file: string, text: string): SourceFile {
    const { program } = parseSource(file, text);
    const source = { file, text, program, sources: this };
    sourcesByProgram.set(program, source);
    indexScopes(program);
    return source;
  }
}

async function listSourceFiles(directory: string): Promise<string[]> {
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--exclude=node_modules'];
  let names = splitRecords(await runGit(directory, listing));
  if (names.length === 0) {
    const { glob } = await import('tinyglobby');
    names = await glob('**/*', { cwd: directory, ignore: '**/node_modules', followSymbolicLinks: false });
  }
  return names
    .filter((name) => SOURCE_FILE_PATTERN.test(name) && !TEST_FILE_PATTERN.test(name))
    .filter((name) => !/\.d\.\w+$/.test(name) && !isInNodeModules(name))
    .sort()
    .map((name) => path.join(directory, name));
}

function readSearchableContent(file: string): Buffer {
  const stats = statSync(file, { throwIfNoEntry: false });
  const content = stats?.isFile() && stats.size < MAX_SOURCE_BYTES ? readFileSync(file) : Buffer.alloc(0);
  // In UTF-16 every other byte is zero. Such a file must be found, and then fail to parse.
  return content.includes(0) ? Buffer.from(content.filter(Boolean)) : content;
}

/** Indexes the variables of a program, or of a subtree that the program does not link to. */
export function indexScopes(root: Node): void {
  scopesByRoot.set(root, new ScopeIndex(root));
}

/** The indexes that can hold the declaration of `identifier`, innermost first. */
function* iterateScopeIndexes(identifier: Identifier): Generator<ScopeIndex> {
  for (let node: Node = identifier; node; node = getParent(node)) {
    const index = scopesByRoot.get(node);
    if (index) yield index;
  }
}

/** The identifier that declares the name of `identifier`. Undefined for a global. */
export function findDeclaration(identifier: Identifier): Identifier | undefined {
  return iterateScopeIndexes(identifier)
    .map((index) => index.findDeclaration(identifier))
    .find(Boolean);
}

/** The other occurrences of a declared name. */
export function listReferences(declaration: Identifier): Identifier[] {
  return iterateScopeIndexes(declaration).next().value?.listReferences(declaration) ?? [];
}

export function getSource(node: Node): SourceFile {
  return sourcesByProgram.get(findAncestor(node, ({ type }) => type === 'Program') ?? node) as SourceFile;
}

export function getCode(node: Node): string {
  return getSource(node).text.slice(node.start, node.end);
}

/** The project's own module that `request` names in the file of `node`. */
export function resolveModule(request: unknown, node: Node): SourceFile | undefined {
  if (typeof request !== 'string') return undefined;
  const { file, sources } = getSource(node);
  const found = sources.resolveFile(request, file);
  return found && !isInNodeModules(found) ? sources.read(found) : undefined;
}
