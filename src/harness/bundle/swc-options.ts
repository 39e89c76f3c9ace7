// The SDK compiles TypeScript with swc, which reads .swcrc and no tsconfig.
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import stripJsonComments from 'strip-json-comments';
import type { RuleSetRule } from 'webpack';
import type { TsconfigReader } from '../compilation/tsconfig.js';
import { containsPath, isFile, listAncestors } from '../paths.js';

interface SwcOptions {
  readonly swcrc?: boolean;
  readonly sourceMaps?: unknown;
  readonly module?: unknown;
  readonly configFile?: string | boolean;
  readonly jsc?: {
    readonly baseUrl?: string;
    readonly paths?: object;
    readonly parser?: object;
    readonly transform?: object;
    readonly experimental?: { readonly plugins?: readonly unknown[] };
  };
}

export interface SwcContext {
  readonly tsconfigs: TsconfigReader;
  readonly isRevision: boolean;
  /** The packages whose source stands in for their output. */
  readonly substitutedPackages: ReadonlySet<string>;
  /** Receives each path at which swc looks for a .swcrc. */
  readonly inputFiles: Set<string>;
  /** Called if swc reads something that is not tracked. */
  onUnknownInput(): void;
}

/** Makes the SDK's swc rule compile each file with the project's settings. Any other rule is returned as it is. */
export function adaptSwcRule(rule: RuleSetRule, context: SwcContext): RuleSetRule {
  const { loader, options = {} } = (rule.use ?? {}) as { loader?: string; options?: SwcOptions };
  if (!loader?.includes('swc-loader')) return rule;
  if (options.configFile || options.jsc?.experimental?.plugins) context.onUnknownInput();
  return {
    ...rule,
    // A worker that bundles the compiler's output can import these too.
    test: String(rule.test) === String(/\.ts$/) ? /\.([cm]?ts|tsx)$/ : rule.test,
    use: ({ realResource = '' }) => {
      const adapted = getSwcOptions(realResource, options, context);
      return [{ loader, options: adapted, ident: hash('sha1', JSON.stringify(adapted)) }];
    },
  };
}

function getSwcOptions(file: string, ruleOptions: SwcOptions, context: SwcContext): SwcOptions {
  const { jsc } = ruleOptions;
  const options = file.endsWith('.tsx')
    ? { ...ruleOptions, jsc: { ...jsc, parser: { ...jsc?.parser, tsx: true } } }
    : ruleOptions;
  const swcrc = options.swcrc === false ? undefined : readSwcrc(file, context);
  if (!swcrc) return jsc?.transform ? options : addTsconfigOptions(file, options, context);

  const { baseUrl = '', paths: _paths, ...portable } = swcrc.jsc ?? {};
  if (!path.isAbsolute(baseUrl) || (containsPath(baseUrl, file) && !context.isRevision)) return options;
  // An absolute baseUrl names one checkout: on another machine swc fails, and a baseline would import the current
  // code. Without it, the aliases resolve through the tsconfig.
  // The rule has `sourceMap`, and swc refuses both spellings together. `module` is for the project's own build:
  // CommonJS would hide which declarations a workflow uses, so that every type would count as changed.
  const { sourceMaps: _sourceMaps, module: _module, ...settings } = swcrc;
  return { ...settings, ...options, swcrc: false, jsc: { ...portable, ...options.jsc } };
}

/** The nearest .swcrc, found as swc does: the search stops at the working directory. */
function readSwcrc(file: string, context: SwcContext): SwcOptions | undefined {
  for (const directory of listAncestors(path.dirname(file), process.cwd())) {
    const candidate = path.join(directory, '.swcrc');
    context.inputFiles.add(candidate);
    if (!isFile(candidate)) continue;
    const text = new TextDecoder().decode(readFileSync(candidate));
    if (/"(plugins|env)"/.test(text)) context.onUnknownInput();
    try {
      return JSON.parse(stripJsonComments(text, { trailingCommas: true }));
    } catch {
      // swc reports the syntax error.
      return {};
    }
  }
  return undefined;
}

/** The SDK's options compile every decorator as a legacy one with no metadata, and define every class field. */
function addTsconfigOptions(file: string, options: SwcOptions, context: SwcContext): SwcOptions {
  const tsconfig = context.tsconfigs.find(file);
  if (!tsconfig) return options;
  const {
    experimentalDecorators,
    emitDecoratorMetadata,
    useDefineForClassFields,
    target = '',
  } = tsconfig.config.compilerOptions ?? {};
  const decoratorOptions = experimentalDecorators
    ? emitDecoratorMetadata && { legacyDecorator: true, decoratorMetadata: true }
    : { legacyDecorator: false, decoratorVersion: '2022-03' };
  const mayHaveDecorator = /(^\s*|[({,]\s*|\bexport\s+)@[\w$(]/m.test(readFileSync(file, 'utf8'));

  // Class fields follow the tsconfig only where the worker is known to bundle compiled code, as NestJS's does.
  const nestConfig = path.resolve(tsconfig.path, '../nest-cli.json');
  context.inputFiles.add(nestConfig);
  const isCompiled =
    isFile(nestConfig) || context.substitutedPackages.values().some((root) => containsPath(root, file));
  const transform = {
    ...(mayHaveDecorator && decoratorOptions),
    ...(isCompiled && {
      useDefineForClassFields: useDefineForClassFields ?? Number(target.slice('es'.length)) >= 2022,
    }),
  };
  return Object.keys(transform).length > 0 ? { ...options, jsc: { ...options.jsc, transform } } : options;
}
