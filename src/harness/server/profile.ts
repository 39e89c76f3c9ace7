import { readFileSync } from 'node:fs';
import path from 'node:path';
import type { TLSConfig } from '@temporalio/client';
import { getErrorMessage } from '../../core/error.js';
import type { CodecServer } from '../replay/remote-codec.js';
import { type ConnectionSettings, createSettingsError, readConnectionSources } from './connection-sources.js';
import type { ConnectionOptions } from './options.js';

const DEFAULT_ADDRESS = 'localhost:7233';
const NAMESPACE_PLACEHOLDER = /\$\{namespace\}/g;

/** The flags, the environment and the config files, merged as the Temporal CLI merges them. */
export interface ConnectionProfile {
  readonly address: string | undefined;
  readonly namespace: string | undefined;
  readonly apiKey: string | undefined;
  readonly oauth: ConnectionSettings['oauth'];
  readonly authority: string | undefined;
  /** Undefined unless a source sets it explicitly. */
  readonly tls: boolean | undefined;
  readonly serverName: string | undefined;
  readonly pems: Readonly<Record<PemSetting, PemSource | undefined>>;
  readonly metadata: Readonly<Record<string, string>>;
  readonly codecEndpoint: string | undefined;
  readonly codecHeaders: Readonly<Record<string, string>>;
}

type PemSetting = 'tlsCert' | 'tlsKey' | 'tlsCa';
type PemSource = { readonly file: string | undefined; readonly data: string | undefined };

/** Options for both `Connection` and `NativeConnection`. */
export interface ServerEndpoint {
  readonly address: string;
  readonly apiKey?: string;
  /** Overrides the `:authority` header. */
  readonly authority?: string;
  readonly tls: TLSConfig | boolean;
  readonly metadata: Record<string, string>;
}

export function loadProfile(options: ConnectionOptions, cwd: string): ConnectionProfile {
  // A TLS flag overrides a source that disables TLS.
  const hasTlsFlag = Object.entries(options).some(([name, value]) => /^tls./.test(name) && value);
  const flags = { ...options, tls: options.tls ?? (hasTlsFlag || undefined) };
  const sources: ConnectionSettings[] = [...readConnectionSources(options, cwd), flags];
  const getSetting = <Name extends keyof ConnectionSettings>(name: Name): ConnectionSettings[Name] =>
    sources.findLast((source) => source[name] !== undefined)?.[name];
  const getPem = (name: PemSetting): PemSource | undefined => {
    const source = sources.findLast((source) => source[`${name}Path`] || source[`${name}Data`]);
    const file = source?.[`${name}Path`];
    return source && { file: file && path.resolve(cwd, file), data: source[`${name}Data`] };
  };
  const mergeHeaders = (name: 'grpcMeta' | 'codecHeader'): Record<string, string> => {
    const entries = sources.flatMap((source) => Object.entries(source[name] ?? {}));
    const merged = new Map(entries.map(([key, value]) => [key.toLowerCase(), value]));
    return Object.fromEntries([...merged].filter(([, value]) => value !== ''));
  };
  // A secret that was read from a file often ends in a line break.
  const codecAuth = getSetting('codecAuth')?.trim();
  return {
    address: getSetting('address'),
    namespace: getSetting('namespace') || undefined,
    apiKey: getSetting('apiKey')?.trim() || undefined,
    oauth: options.apiKey ? undefined : getSetting('oauth'),
    authority: getSetting('clientAuthority') || undefined,
    tls: getSetting('tls'),
    serverName: getSetting('tlsServerName') || undefined,
    pems: { tlsCert: getPem('tlsCert'), tlsKey: getPem('tlsKey'), tlsCa: getPem('tlsCa') },
    metadata: mergeHeaders('grpcMeta'),
    codecEndpoint: getSetting('codecEndpoint'),
    codecHeaders: { ...mergeHeaders('codecHeader'), ...(codecAuth && { authorization: codecAuth }) },
  };
}

/** Validates `profile`, and reads its certificates. */
export function resolveEndpoint(profile: ConnectionProfile): ServerEndpoint {
  const { authority, serverName, pems, metadata } = profile;
  const apiKey = getOAuthToken(profile) ?? profile.apiKey;
  // gRPC's own error would quote the value.
  for (const [name, value] of Object.entries({ ...metadata, 'the API key': apiKey ?? '' })) {
    if (/[^ -~]/.test(value))
      throw createSettingsError(`The value of ${name} has a character that is invalid in a header.`);
  }
  const usesTls = profile.tls ?? Boolean(apiKey || serverName || Object.values(pems).some(Boolean));
  return {
    address: resolveAddress(profile),
    ...(apiKey && { apiKey }),
    ...(authority && { authority }),
    tls: usesTls && createTlsConfig(profile),
    metadata: { ...metadata },
  };
}

/** Validates the codec settings, and returns a function that completes them once the namespace is known. */
export function createRemoteCodecFactory({
  codecEndpoint,
  codecHeaders,
}: ConnectionProfile): (namespace: string) => CodecServer | undefined {
  if (!codecEndpoint) return () => undefined;
  if (!/^https?:\/\//.test(codecEndpoint))
    throw createSettingsError('The codec endpoint must begin with http:// or https://.');
  return (namespace) => ({
    endpoint: codecEndpoint.replaceAll('{namespace}', encodeURIComponent(namespace)),
    headers: { 'x-namespace': namespace, ...codecHeaders },
  });
}

function resolveAddress({ address = DEFAULT_ADDRESS, namespace }: ConnectionProfile): string {
  if (address === '') throw createSettingsError('The address is empty.', 'Write it as HOST:PORT.');
  return address.replace(NAMESPACE_PLACEHOLDER, () => {
    if (namespace) return namespace;
    throw createSettingsError(`The address ${address} needs a namespace.`, 'Pass --namespace.');
  });
}

/** The token that the CLI stores in a profile. Refreshing it would write to the user's config file. */
function getOAuthToken({ oauth }: ConnectionProfile): string | undefined {
  if (!oauth?.access_token) return undefined;
  if (Date.parse(String(oauth.expires_at)) < Date.now())
    throw createSettingsError(
      "The profile's OAuth token has expired.",
      'Run `temporal workflow list --limit 1` with that profile to refresh it, or pass --api-key.',
    );
  return oauth.access_token;
}

function createTlsConfig({ pems, serverName, authority }: ConnectionProfile): TLSConfig {
  if (!pems.tlsCert !== !pems.tlsKey)
    throw createSettingsError('mTLS needs both a certificate and its key.', 'Pass --tls-cert-path and --tls-key-path.');
  const [crt, key] = [readPem(pems.tlsCert), readPem(pems.tlsKey)];
  return {
    serverNameOverride: serverName ?? authority?.replace(/:\d+$/, ''),
    serverRootCACertificate: readPem(pems.tlsCa),
    clientCertPair: crt && key && { crt, key },
  };
}

function readPem(source: PemSource | undefined): Buffer | undefined {
  if (!source) return undefined;
  const { file, data } = source;
  if (file && data)
    throw createSettingsError(`A TLS setting has both a path (${file}) and data.`, 'Remove one of them.');
  try {
    return file ? readFileSync(file) : Buffer.from(data ?? '');
  } catch (error) {
    // A `-path` setting that was given PEM text by mistake must not print the key.
    if (file?.includes('-----BEGIN'))
      throw createSettingsError('A TLS path contains PEM text.', 'Use the -data form of the setting.');
    throw createSettingsError(`A TLS file can't be read: ${getErrorMessage(error)}.`);
  }
}
