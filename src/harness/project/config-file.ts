import { existsSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Config, ParsedConfig } from '../../core/config/config.js';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { unwrapDefaultExport } from '../sdk/user-module.js';

const CONFIG_FILES = ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs'].map((extension) => `replay-check.config.${extension}`);

export interface LoadedConfig {
  readonly configFile: string | undefined;
  readonly config: ParsedConfig;
}

/** Loads and validates a config file or object. By default, the config file in `cwd`; without one, the config is empty. */
export async function loadConfig(requested: string | Config | undefined, cwd: string): Promise<LoadedConfig> {
  const source = requested ?? CONFIG_FILES.find((name) => existsSync(path.join(cwd, name)));
  if (source === undefined) return { configFile: undefined, config: {} };
  const [name, configFile] = typeof source === 'string' ? [source, path.resolve(cwd, source)] : ['The config'];
  const [value, { parseConfig }] = await Promise.all([
    configFile ? importConfig(configFile, name) : source,
    import('../../core/config/config.js'),
  ]);
  return { configFile, config: parseConfig(value, name) };
}

async function importConfig(file: string, displayName: string): Promise<unknown> {
  if (!existsSync(file))
    throw new ReplayCheckError('bad-config', `There is no config file ${displayName}.`, {
      next: '`replay-check init` writes one.',
    });
  try {
    const { tsImport } = await import('tsx/esm/api');
    const config = unwrapDefaultExport(await tsImport(pathToFileURL(file).href, import.meta.url));
    if (config === undefined) throw new Error('it has no default export');
    return config;
  } catch (cause) {
    throw new ReplayCheckError('bad-config', `${displayName} could not be loaded: ${getErrorMessage(cause)}`, {
      cause,
      next: 'It must be a module in UTF-8 that default-exports the config.',
    });
  }
}
