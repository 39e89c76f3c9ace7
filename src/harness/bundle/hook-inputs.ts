// A user's webpack plugin or loader can read anything: a file, the clock, a child process. Only a config without
// such code can have its bundle cached.
import type { Configuration } from 'webpack';

/** The keys whose effect depends on their value alone. `dotenv` and `extends`, for example, read files. */
const DATA_KEY_PATTERN =
  /^(context|devtool|entry|externals|ignoreWarnings|infrastructureLogging|mode|module|node|optimization|output|performance|plugins|resolve|stats)$/;
/** Webpack's own plugins that depend on their options alone. */
const PURE_PLUGIN_NAMES = ['DefinePlugin', 'ProvidePlugin', 'IgnorePlugin', 'NormalModuleReplacementPlugin'];

/** The objects, functions and loader names in a webpack config. */
export function listConfigParts(value: unknown, parts = new Set<unknown>(), key = ''): Set<unknown> {
  if (typeof value === 'string' && /^(use|loader)$/.test(key)) return parts.add(value);
  if (Object(value) !== value || parts.has(value)) return parts;
  parts.add(value);
  if (typeof value === 'function' || isTsconfigPathsPlugin(value)) return parts;
  for (const [name, child] of Object.entries(value as object)) {
    // IgnorePlugin binds this method in its constructor.
    if (name !== 'checkIgnore') listConfigParts(child, parts, Array.isArray(value) ? key : name);
  }
  return parts;
}

/** tsconfig-paths-webpack-plugin reads JSON files when it is constructed, and then only webpack's file system. */
export function isTsconfigPathsPlugin(value: unknown): boolean {
  return (value as object | undefined)?.constructor?.name === 'TsconfigPathsPlugin' && 'source' in (value as object);
}

/** Whether all that a hook added to the SDK's config, which had `sdkParts`, is data or a plugin with known inputs. */
export function hasKnownInputs(
  config: Configuration,
  sdkParts: ReadonlySet<unknown>,
  webpack: Record<string, unknown>,
): boolean {
  const dataClasses: unknown[] = [undefined, Object, Array, RegExp, ...PURE_PLUGIN_NAMES.map((name) => webpack[name])];
  return (
    Object.keys(config).every((key) => DATA_KEY_PATTERN.test(key)) &&
    [...listConfigParts(config).difference(sdkParts)].every(
      (part) => isTsconfigPathsPlugin(part) || (typeof part === 'object' && dataClasses.includes(part?.constructor)),
    )
  );
}
