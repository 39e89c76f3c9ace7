import type { BuildInterface, Declaration } from '../interface/build-interface.js';

export type DeclarationKind = 'workflow' | 'activity' | 'child' | 'nexus' | 'signal' | 'update' | 'query';

/** Finds the declaration that one workflow type means by a name. Two files can declare one name differently. */
export class DeclarationIndex {
  readonly buildInterface: BuildInterface;
  readonly #workflow: Declaration | undefined;
  readonly #files: ReadonlySet<string>;
  readonly #found = new Map<string, readonly Declaration[]>();

  /** `files` are the source files whose code the workflow type can reach. */
  constructor(buildInterface: BuildInterface, workflowType: string, files: ReadonlySet<string>) {
    this.buildInterface = buildInterface;
    this.#workflow = buildInterface.workflows.find(({ name }) => name === workflowType);
    this.#files = files;
  }

  /** The declarations of `name`, nearest to the workflow first; without any, those whose name is computed. */
  listDeclarations(kind: DeclarationKind, name: string): readonly Declaration[] {
    return this.#found.getOrInsertComputed(`${kind} ${name}`, () => {
      const all = listDeclarationsOfKind(this.buildInterface, kind);
      const named = all.filter((declaration) => declaration.name === name);
      const candidates =
        named.length > 0 ? named : all.filter((each) => !each.name && this.#files.has(each.source.file));
      return candidates.toSorted((a, b) => this.#getDistance(a) - this.#getDistance(b));
    });
  }

  findDeclaration(kind: DeclarationKind, name: string): Declaration | undefined {
    return this.listDeclarations(kind, name)[0];
  }

  /** A handler is set below the first line of its workflow function, and a proxy is created above it. */
  #getDistance({ source }: Declaration): number {
    const origin = this.#workflow?.source;
    if (source.file !== origin?.file) return this.#files.has(source.file) ? 2e6 : 3e6;
    return source.line >= origin.line ? source.line - origin.line : 1e6 + origin.line - source.line;
  }
}

export function listDeclarationsOfKind(declared: BuildInterface, kind: DeclarationKind): readonly Declaration[] {
  switch (kind) {
    case 'workflow':
      return declared.workflows;
    case 'activity':
      return [...declared.activities, ...declared.activityImplementations];
    case 'child':
      return [...declared.children, ...declared.workflows];
    case 'nexus':
      return declared.nexusOperations;
    case 'signal':
      return declared.signals;
    case 'update':
      return declared.updates;
    case 'query':
      return declared.queries;
  }
}
