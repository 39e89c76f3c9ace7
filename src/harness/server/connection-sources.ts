// Where the Temporal CLI reads connection settings, besides its flags: cliext/client.go and the Go SDK's envconfig.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import path from 'node:path';
import type * as Toml from '@temporalio/envconfig/lib/envconfig-toml.js';
import type * as Yaml from 'yaml';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import type { ConnectionOptions } from './options.js';

const require = createRequire(import.meta.url);

/** The values of one source. An empty string in `grpcMeta` removes a header of an earlier source. */
export type ConnectionSettings = ConnectionOptions & {
  readonly oauth?: { readonly access_token?: string; readonly expires_at?: string } | undefined;
};

type TomlProfile = Toml.TomlClientConfigProfile & Pick<ConnectionSettings, 'oauth'> & { readonly authority?: string };

/** Each variable without its `TEMPORAL_` prefix. */
const VARIABLES = {
  address: 'ADDRESS',
  namespace: 'NAMESPACE',
  apiKey: 'API_KEY',
  clientAuthority: 'CLIENT_AUTHORITY',
  tlsCertPath: 'TLS_CLIENT_CERT_PATH',
  tlsCertData: 'TLS_CLIENT_CERT_DATA',
  tlsKeyPath: 'TLS_CLIENT_KEY_PATH',
  tlsKeyData: 'TLS_CLIENT_KEY_DATA',
  tlsCaPath: 'TLS_SERVER_CA_CERT_PATH',
  tlsCaData: 'TLS_SERVER_CA_CERT_DATA',
  tlsServerName: 'TLS_SERVER_NAME',
  codecEndpoint: 'CODEC_ENDPOINT',
  codecAuth: 'CODEC_AUTH',
} as const;

/** The CLI's older names, which override `VARIABLES`. */
const LEGACY_VARIABLES = {
  tlsCertPath: 'TLS_CERT',
  tlsCertData: 'TLS_CERT_DATA',
  tlsKeyPath: 'TLS_KEY',
  tlsKeyData: 'TLS_KEY_DATA',
  tlsCaPath: 'TLS_CA',
  tlsCaData: 'TLS_CA_DATA',
} as const;

const HEADER_VARIABLE_PREFIX = 'TEMPORAL_GRPC_META_';

export function createSettingsError(message: string, next?: string): ReplayCheckError {
  return new ReplayCheckError('bad-connection-settings', message, { next });
}

/** The enabled sources, from the lowest precedence to the highest. */
export function readConnectionSources(options: ConnectionOptions, cwd: string): ConnectionSettings[] {
  const { disableConfigFile, disableConfigEnv } = options;
  return [
    disableConfigFile ? {} : readConfigFile(options, cwd),
    ...(disableConfigEnv ? [] : [readEnvironment(), readVariables(LEGACY_VARIABLES)]),
    disableConfigFile || disableConfigEnv ? {} : readEnvPreset(),
  ];
}

/** CI sets a secret that it lacks to the empty string, so that counts as unset. */
function getVariable(name: string): string | undefined {
  return process.env[`TEMPORAL_${name}`] || undefined;
}

function readVariables(names: Readonly<Record<string, string>>): ConnectionSettings {
  return Object.fromEntries(Object.entries(names).map(([setting, name]) => [setting, getVariable(name)]));
}

function readEnvironment(): ConnectionSettings {
  const headers = Object.entries(process.env)
    .filter(([name]) => name.startsWith(HEADER_VARIABLE_PREFIX))
    .map(([name, value = '']) => [name.slice(HEADER_VARIABLE_PREFIX.length), value] as const);
  return {
    ...readVariables(VARIABLES),
    // Any TLS variable enables TLS, although verification can't be disabled here.
    tls:
      parseBoolean('TEMPORAL_TLS', getVariable('TLS')) ??
      (getVariable('TLS_DISABLE_HOST_VERIFICATION') ? true : undefined),
    grpcMeta: normalizeHeaders(headers),
  };
}

function readConfigFile({ configFile, profile: profileFlag }: ConnectionOptions, cwd: string): ConnectionSettings {
  const file = configFile && path.resolve(cwd, configFile);
  if (file && !existsSync(file)) throw createSettingsError(`There is no Temporal config file ${configFile}.`);
  // The package's public loader drops the codec, the authority and the OAuth token.
  const { tomlLoadClientConfig }: typeof Toml = require('@temporalio/envconfig/lib/envconfig-toml');
  const next =
    'It must be TOML in UTF-8, with a [profile.NAME] table for each profile. `temporal config list` shows them.';
  let profiles: Record<string, TomlProfile> | undefined;
  try {
    profiles = tomlLoadClientConfig({
      configSource: file ? { path: file } : undefined,
      overrideEnvVars: { ...process.env, TEMPORAL_CONFIG_FILE: getVariable('CONFIG_FILE') } as Record<string, string>,
    }).profile;
  } catch (error) {
    // The rest of a TOML error quotes the file, including its API keys.
    const { line } = error as { line?: number };
    const reason = `${getErrorMessage(error).split('\n')[0]}${line ? ` (line ${line})` : ''}`;
    throw createSettingsError(`The Temporal config file is invalid: ${reason}.`, next);
  }
  const name = profileFlag || getVariable('PROFILE');
  const profile = profiles?.[name ?? 'default'];
  if (name && !profile) throw createSettingsError(`The Temporal config file has no profile "${name}".`, next);
  const { address, namespace, api_key, authority, tls, grpc_meta = {}, codec, oauth } = profile ?? {};
  return {
    address,
    namespace,
    apiKey: api_key,
    clientAuthority: authority,
    // Even an empty table enables TLS.
    tls: tls && !tls.disabled,
    tlsCertPath: tls?.client_cert_path,
    tlsCertData: tls?.client_cert_data,
    tlsKeyPath: tls?.client_key_path,
    tlsKeyData: tls?.client_key_data,
    tlsCaPath: tls?.server_ca_cert_path,
    tlsCaData: tls?.server_ca_cert_data,
    tlsServerName: tls?.server_name,
    grpcMeta: normalizeHeaders(Object.entries(grpc_meta)),
    codecEndpoint: codec?.endpoint,
    codecAuth: codec?.auth,
    oauth,
  };
}

/** The preset of `temporal env set` that TEMPORAL_ENV names, or else `default`. Its keys are flag names. */
function readEnvPreset(): ConnectionSettings {
  const file = path.join(homedir(), '.config/temporalio/temporal.yaml');
  const name = getVariable('ENV') ?? 'default';
  let preset: Record<string, string | undefined> | undefined;
  try {
    if (existsSync(file))
      preset = (require('yaml') as typeof Yaml).parse(readFileSync(file, 'utf8'), {
        schema: 'failsafe',
        logLevel: 'error',
      })?.env?.[name];
  } catch {
    // A YAML error quotes the file, including its API keys.
    throw createSettingsError(`${file} is not readable YAML.`, 'Correct it, or pass --disable-config-file.');
  }
  if (!preset && name !== 'default')
    throw createSettingsError(
      `TEMPORAL_ENV names the environment "${name}", which ${file} does not define.`,
      '`temporal env list` shows the environments.',
    );
  const getValue = (setting: string): string | undefined =>
    preset?.[setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)] || undefined;
  return {
    ...Object.fromEntries(Object.keys(VARIABLES).map((setting) => [setting, getValue(setting)])),
    tls: parseBoolean(`tls in ${file}`, getValue('tls')),
    grpcMeta: parseHeader(getValue('grpcMeta')),
    codecHeader: parseHeader(getValue('codecHeader')),
  };
}

function parseHeader(pair: string | undefined): Record<string, string> | undefined {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair ?? '') ?? [];
  return key ? { [key]: value ?? '' } : undefined;
}

/** The CLI ignores any other value, which can leave a connection unencrypted. */
function parseBoolean(name: string, value: string | undefined): boolean | undefined {
  if (value === undefined) return undefined;
  if (!/^(true|false|1|0)$/i.test(value)) throw createSettingsError(`${name} must be true, false, 1 or 0.`);
  return /^(true|1)$/i.test(value);
}

function normalizeHeaders(entries: readonly (readonly [string, string])[]): Record<string, string> {
  return Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase().replaceAll('_', '-'), value]));
}
