import { containsRange, getParent, type Identifier, type Node } from '../../static-analysis/nodes.js';
import { createPositionResolver, type ParsedSource, parseSource } from '../../static-analysis/parser.js';
import { ScopeIndex } from '../../static-analysis/scopes.js';

export interface TextRange {
  readonly start: number;
  readonly end: number;
}

/** A top-level function, class, type, variable declarator or other statement. */
export interface Declaration {
  readonly file: SourceFile;
  /** A destructuring declarator has several names, and a statement that runs for its effect has none. */
  readonly names: readonly string[];
  readonly node: Node;
  /** The child of the program that holds `node`, with any `export` keyword. */
  readonly statement: Node;
}

/** One version of one of the user's modules, parsed. */
export class SourceFile implements ParsedSource {
  /** Relative to the build's root, with forward slashes. */
  readonly path: string;
  readonly text: string;
  readonly program: ParsedSource['program'];
  readonly comments: ParsedSource['comments'];
  readonly scopes: ScopeIndex;
  readonly declarations: readonly Declaration[];
  readonly #resolvePosition: ReturnType<typeof createPositionResolver>;

  constructor(path: string, text: string) {
    const { program, comments } = parseSource(path, text);
    this.path = path;
    this.text = text;
    this.program = program;
    this.comments = comments;
    this.scopes = new ScopeIndex(program);
    this.#resolvePosition = createPositionResolver(text);
    const identifiers = this.scopes.listDeclarations(program);
    this.declarations = program.body.flatMap((statement) =>
      listDeclaredNodes(statement).map((node) => ({
        file: this,
        names: getNames(node, identifiers),
        node,
        statement,
      })),
    );
  }

  getText({ start, end }: TextRange): string {
    return this.text.slice(start, end);
  }

  getLine(offset: number): number {
    return this.#resolvePosition(offset).line;
  }

  getLineStart(offset: number): number {
    return offset - this.#resolvePosition(offset).column;
  }

  /** The leading white space of the line that holds `offset`. */
  getIndentation(offset: number): string {
    return /^[ \t]*/.exec(this.text.slice(this.getLineStart(offset), offset))?.[0] ?? '';
  }

  findDeclarationByName(name: string): Declaration | undefined {
    // The implementation follows its overload signatures.
    return this.declarations.findLast(({ names }) => names.includes(name));
  }

  findEnclosingDeclaration(range: TextRange): Declaration | undefined {
    return this.declarations.find(({ node }) => containsRange(node, range));
  }

  isTopLevel(declaration: Identifier): boolean {
    return this.scopes.findDeclaration(this.program.body[0] as Node, declaration.name) === declaration;
  }

  /** The end of `node`, or of the comment that follows it on its last line. */
  getEndWithComment(node: TextRange): number {
    const comment = this.comments.find(({ start }) => start >= node.end);
    const isTrailing = comment?.type === 'Line' && /^[ \t]*$/.test(this.text.slice(node.end, comment.start));
    return isTrailing ? comment.end : node.end;
  }

  /** The start of `node`, or of the comment lines directly above it. */
  getStartWithComments(node: TextRange): number {
    let { start } = node;
    for (const comment of this.comments.filter(({ end }) => end <= node.start).reverse()) {
      const isAdjacent = /^[ \t]*\r?\n[ \t]*$/.test(this.text.slice(comment.end, start));
      if (!isAdjacent || this.text.slice(this.getLineStart(comment.start), comment.start).trim()) break;
      start = comment.start;
    }
    return start;
  }
}

function listDeclaredNodes(statement: Node): Node[] {
  if (statement.type === 'ImportDeclaration' || statement.type === 'ExportAllDeclaration') return [];
  const isExport = statement.type === 'ExportNamedDeclaration' || statement.type === 'ExportDefaultDeclaration';
  const node = isExport ? statement.declaration : statement;
  if (!node) return [];
  return node.type === 'VariableDeclaration' ? node.declarations : [node];
}

function getNames(node: Node, topLevelIdentifiers: readonly Identifier[]): string[] {
  const id = 'id' in node ? node.id : undefined;
  const names = id
    ? topLevelIdentifiers.filter((identifier) => containsRange(id, identifier)).map(({ name }) => name)
    : [];
  // An overloaded function, or a type and a value of one name, is in the scope's index only once.
  if (id?.type === 'Identifier' && names.length === 0) names.push(id.name);
  if (getParent(node).type === 'ExportDefaultDeclaration') names.push('default');
  if (node.type === 'ExpressionStatement' && node.expression.type === 'AssignmentExpression') {
    const { left } = node.expression;
    if (left.type === 'MemberExpression' && left.property.type === 'Identifier') names.push(left.property.name);
  }
  return names;
}
