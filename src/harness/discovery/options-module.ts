// Generates the module that holds those options of a worker which affect replay.
import { quoteString } from '../../core/findings/patch-advice.js';
import type { OmittedOption, WorkerSetup } from '../../core/setup.js';
import { formatObject, formatProperty, indentCode } from './code-format.js';
import { ExpressionCopier, UncopyableError } from './expression-copier.js';
import { listMembers, type ObjectMember, resolveDefinition } from './expression-resolution.js';
import { TYPESCRIPT_FILE_PATTERN } from './module-resolution.js';
import { getCode } from './source-files.js';
import { evaluateStrings } from './string-evaluation.js';
import { expandMember, listConnectionPlugins } from './worker-calls.js';
import { type FoundWorker, findPackageDirectory } from './workers.js';

export interface OptionsModuleTarget {
  readonly file: string;
  readonly isEsm: boolean;
  readonly includesTaskQueue: boolean;
}

export interface OptionsModule extends Pick<WorkerSetup, 'copiedOptions' | 'omittedOptions' | 'variables'> {
  readonly text: string;
}

const OMISSION_REASONS: readonly (readonly [RegExp, string])[] = [
  [/^(activities|nexusServices|sinks)$/, 'record and rehearse would call the real ones many times'],
  [/^interceptors\.(?!workflowModules$)/, 'workflows do not use them'],
  [
    /^(connection|identity|tuner|debugMode|buildId|useVersioning|shutdown\w+|max[A-Z]\w+|defaultHeartbeat\w+|enable\w+|\w+PollerBehavior|\w+PollRatio|sticky\w+|\w+Interval|workflowThreadPoolSize|logger)$/,
    'no effect on replay',
  ],
];
/** Only a check of a server's runs uses these, so they are not worth an import that may fail to load. */
const OPTIONAL_OPTION_PATTERN = /^(taskQueue|namespace|workerDeploymentOptions)$/;
/** The worker option for each option of `bundleWorkflowCode`. The rest are `bundlerOptions`. */
const WORKER_OPTION_PATHS: Readonly<Record<string, readonly [option: string, key?: string]>> = {
  workflowInterceptorModules: ['interceptors', 'workflowModules'],
  payloadConverterPath: ['dataConverter', 'payloadConverterPath'],
  failureConverterPath: ['dataConverter', 'failureConverterPath'],
  plugins: ['plugins'],
};

/** The code of one function that returns options. */
class OptionsFunction {
  readonly copier: ExpressionCopier;
  entries: { key: string; code: string; tests: readonly string[] }[] = [];
  readonly #file: string;
  readonly #omitted: Map<string, OmittedOption>;

  constructor(file: string, omitted: Map<string, OmittedOption>) {
    this.copier = new ExpressionCopier(file);
    this.#file = file;
    this.#omitted = omitted;
  }

  /** Copies `member` to the option `key`, or to its property `innerKey`. `label` names it if it is omitted. */
  addOption(member: ObjectMember, key = member.key, innerKey?: string, label = member.key): void {
    const option = label ?? `...${getCode(member.value).replace(/\s+/g, ' ')}`;
    const [, reason] = OMISSION_REASONS.find(([pattern]) => pattern.test(option)) ?? [];
    if (reason) return void this.#omitted.set(option, { option, reason, isRequired: false });
    try {
      if (key === undefined || member.key === undefined)
        throw new UncopyableError('holds options that are only known when the worker starts');
      const { code, tests } = this.copier.runTransaction(() => this.#copyMember(member));
      const previous = innerKey && this.findCode(key);
      if (tests.length === 0) this.entries = this.entries.filter((entry) => entry.key !== key);
      const nested =
        innerKey && formatObject([...(previous ? [`...${previous}`] : []), formatProperty(innerKey, code)]);
      this.entries.push({ key, code: nested || code, tests });
    } catch (error) {
      if (!(error instanceof UncopyableError)) throw error;
      this.#omitted.set(option, {
        option,
        reason: `it ${error.message}`,
        isRequired: !OPTIONAL_OPTION_PATTERN.test(option),
      });
    }
  }

  findCode(key: string): string | undefined {
    return this.entries.findLast((entry) => entry.key === key)?.code;
  }

  formatDeclaration(name: string, isTyped: boolean, firstLines: readonly string[] = []): string {
    const properties = this.entries.map(({ key, code, tests }) =>
      tests.length > 0
        ? `...(${tests.join(' && ')} ? { ${formatProperty(key, code)} } : {})`
        : formatProperty(key, code),
    );
    const body = [...firstLines, ...this.copier.declarations, `return ${formatObject(properties)};`].join('\n');
    const { usesAwait } = this.copier;
    const type = usesAwait ? 'Promise<Partial<WorkerOptions>>' : 'Partial<WorkerOptions>';
    return `${usesAwait ? 'async ' : ''}function ${name}()${isTyped ? `: ${type}` : ''} {\n${indentCode(body)}\n}`;
  }

  #copyMember({ key = '', value, when }: ObjectMember): { code: string; tests: string[] } {
    const importCount = this.copier.imports.length;
    const tests = when.map(({ test, is }) => {
      if (!test) throw new UncopyableError('is only set in some cases');
      return `${is ? '' : '!'}(${this.copier.copyExpression(test)})`;
    });
    const isOptional = OPTIONAL_OPTION_PATTERN.test(key);
    const isConstant = isOptional && /Literal$/.test(resolveDefinition(value).type);
    const [text, ...others] = isConstant ? evaluateStrings(value, findPackageDirectory(this.#file)) : [];
    const code = text !== undefined && others.length === 0 ? quoteString(text) : this.copier.copyExpression(value);
    if (isOptional && this.copier.imports.length > importCount)
      throw new UncopyableError('is computed when the worker starts');
    return { code, tests };
  }
}

export function createOptionsModule(
  { options, bundlerOptions }: FoundWorker,
  target: OptionsModuleTarget,
): OptionsModule {
  const omitted = new Map<string, OmittedOption>();
  const shared = new OptionsFunction(target.file, omitted);
  const connection = new OptionsFunction(target.file, omitted);
  const isIgnored = ({ key }: ObjectMember): boolean =>
    key === 'workflowsPath' || key === 'workflowBundle' || (key === 'taskQueue' && !target.includesTaskQueue);

  for (const member of options.filter((option) => !isIgnored(option))) {
    // Activity interceptors import the application, which often needs its environment to load.
    const isSplit = member.key === 'interceptors' && listMembers(member.value).every(({ key }) => key !== undefined);
    if (!isSplit) shared.addOption(member);
    for (const inner of isSplit ? expandMember([member], 'interceptors') : [])
      shared.addOption(inner, 'interceptors', inner.key, `interceptors.${inner.key}`);
  }
  for (const member of bundlerOptions.filter((option) => !isIgnored(option))) {
    const [key, innerKey] = WORKER_OPTION_PATHS[member.key ?? ''] ?? ['bundlerOptions', member.key];
    if (key !== 'plugins' || !shared.findCode(key)) shared.addOption(member, key, innerKey);
  }
  for (const member of listConnectionPlugins(options))
    connection.addOption(member, 'plugins', undefined, 'connection.plugins');

  const omittedOptions = [...omitted.values()];
  return {
    text: formatModule(shared, connection, omittedOptions, target),
    copiedOptions: [
      ...new Set([
        ...shared.entries.map(({ key }) => key),
        ...connection.entries.map(({ key }) => `connection.${key}`),
      ]),
    ],
    omittedOptions,
    variables: [...shared.copier.variables.union(connection.copier.variables)],
  };
}

function formatModule(
  shared: OptionsFunction,
  connection: OptionsFunction,
  omitted: readonly OmittedOption[],
  { file, isEsm }: OptionsModuleTarget,
): string {
  const isTyped = TYPESCRIPT_FILE_PATTERN.test(file);
  const annotate = (type: string): string => (isTyped ? `: ${type}` : '');
  const imports = [...new Set([...shared.copier.imports, ...connection.copier.imports])];
  if (isTyped && !imports.some((code) => /\bWorkerOptions }/.test(code)))
    imports.unshift("import type { WorkerOptions } from '@temporalio/worker';");

  // Without a required option, replay would differ from the worker and still pass. So the module must not load.
  const guards = omitted
    .filter(({ isRequired }) => isRequired)
    .map(({ option, reason }) => {
      const message = `Add ${option} to this file, then delete this statement. It was not copied, because ${reason}.`;
      return `throw new Error(${quoteString(message)});`;
    });
  const hasConnectionPlugins = connection.entries.length > 0;
  const pluginSources = [['options', shared, 'sharedWorkerOptions'] as const];
  const sources = hasConnectionPlugins
    ? [...pluginSources, ['connection', connection, 'getConnectionOptions'] as const]
    : pluginSources;
  const exportPrefix = isEsm ? 'export default ' : 'module.exports = ';
  const defaultExport = `// A plugin may register activities of its own, such as model calls. Scenarios fake those too.
${exportPrefix}async ()${annotate('Promise<Partial<WorkerOptions>>')} => {
${sources.map(([variable, { copier }, name]) => `  const ${variable} = ${copier.usesAwait ? 'await ' : ''}${name}();`).join('\n')}
  const configureWorker = (current${annotate('WorkerOptions')}) => ({ ...current, activities: undefined, nexusServices: undefined });
  return { ...options, plugins: [${sources.map(([variable]) => `...(${variable}.plugins ?? []), `).join('')}{ name: 'no-real-activities', configureWorker }] };
};`;
  const sections = [
    `// The worker's options that affect replay. Spread sharedWorkerOptions() into your Worker.create in place of its own
// copies, so that replay-check and the real worker always use the same ones.`,
    imports.join('\n'),
    (isEsm ? 'export ' : '') + shared.formatDeclaration('sharedWorkerOptions', isTyped, guards),
    hasConnectionPlugins &&
      `// Worker.create appends the plugins of its connection to its own.\n${connection.formatDeclaration('getConnectionOptions', isTyped)}`,
    (hasConnectionPlugins || shared.findCode('plugins') ? defaultExport : `${exportPrefix}sharedWorkerOptions;`) +
      (isEsm ? '' : '\nmodule.exports.sharedWorkerOptions = sharedWorkerOptions;'),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}
