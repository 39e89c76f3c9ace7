// Nothing here connects.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, test, vi } from 'vitest';
import { createRemoteCodecFactory, loadProfile, resolveEndpoint } from '../../../src/harness/server/profile.js';

const PRESETS = '.config/temporalio/temporal.yaml';

/** Loads the settings in a home directory that has only `toml` and `files`, with only these TEMPORAL_ variables. */
function loadSettings({ flags = {}, variables = {}, toml = '', files = {} }) {
  using home = fs.mkdtempDisposableSync(path.join(os.tmpdir(), 'replay-check-test-'));
  const allFiles = { 'a.toml': toml, 'cert.pem': 'cert', 'key.pem': 'key', 'ca.pem': 'ca', ...files };
  fs.mkdirSync(path.join(home.path, path.dirname(PRESETS)), { recursive: true });
  for (const [name, content] of Object.entries(allFiles)) fs.writeFileSync(path.join(home.path, name), content);
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) vi.stubEnv(name, undefined);
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, home.path);
  vi.stubEnv('TEMPORAL_CONFIG_FILE', path.join(home.path, 'a.toml'));
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(`TEMPORAL_${name}`, value);
  try {
    const profile = loadProfile(flags, home.path);
    return {
      ...resolveEndpoint(profile),
      namespace: profile.namespace,
      codec: createRemoteCodecFactory(profile)('a/b'),
    };
  } finally {
    vi.unstubAllEnvs();
  }
}

const MUTUAL_TLS = {
  serverRootCACertificate: Buffer.from('ca'),
  clientCertPair: { crt: Buffer.from('cert'), key: Buffer.from('key') },
};

test('a flag overrides a variable, which overrides the profile', () => {
  const settings = loadSettings({
    toml: `[profile.default]
      address = "127.0.0.1:1"
      namespace = "from-file"
      api_key = "file-key"
      codec = { endpoint = "http://127.0.0.1:1/{namespace}" }`,
    variables: { NAMESPACE: 'from-variable', ADDRESS: '127.0.0.1:2', API_KEY: '' },
    flags: { address: '127.0.0.1:3' },
  });
  expect(settings).toMatchObject({ address: '127.0.0.1:3', namespace: 'from-variable', apiKey: 'file-key' });
  expect(settings.codec.endpoint).toBe('http://127.0.0.1:1/a%2Fb');
});

test.each([
  [{}, false],
  [{ flags: { apiKey: 'k' } }, true],
  [{ flags: { apiKey: 'k', tls: false } }, false],
  [{ variables: { TLS: 'TRUE', API_KEY: 'k' } }, true],
  [{ variables: { TLS: 'False', API_KEY: 'k' } }, false],
  [{ variables: { TLS: '0' }, flags: { tlsCaPath: 'ca.pem' } }, true],
  [{ variables: { TLS_CA: 'ca.pem' } }, true],
  [{ variables: { TLS_CA: 'ca.pem' }, flags: { disableConfigEnv: true } }, false],
  [{ variables: { TLS_SERVER_NAME: 'a' } }, true],
  [{ variables: { TLS_DISABLE_HOST_VERIFICATION: 'true' } }, true],
  [{ toml: '[profile.default.tls]' }, true],
  [{ toml: '[profile.default.tls]\ndisabled = true', variables: { API_KEY: 'k' } }, false],
  [{ files: { [PRESETS]: 'env: { default: { tls: true } }' } }, true],
])('%j uses TLS: %s', (sources, expected) => expect(Boolean(loadSettings(sources).tls)).toBe(expected));

test.each([
  [
    { variables: { TLS_CERT: 'cert.pem', TLS_KEY: 'key.pem', TLS_CA: 'ca.pem', TLS_CLIENT_CERT_PATH: 'x' } },
    { tls: MUTUAL_TLS },
  ],
  [{ variables: { TLS_CERT_DATA: 'cert', TLS_KEY_DATA: 'key', TLS_CA_DATA: 'ca' } }, { tls: MUTUAL_TLS }],
  [
    { variables: { TLS_CLIENT_CERT_DATA: 'cert', TLS_CLIENT_KEY_PATH: 'key.pem', TLS_SERVER_CA_CERT_PATH: 'ca.pem' } },
    { tls: MUTUAL_TLS },
  ],
  [
    {
      variables: { ENV: 'prod', ADDRESS: '127.0.0.1:1' },
      files: {
        [PRESETS]:
          'env:\n  prod: { address: "127.0.0.1:2", tls-cert-path: cert.pem, tls-key-path: key.pem, tls-ca-path: ca.pem }',
      },
    },
    { address: '127.0.0.1:2', tls: MUTUAL_TLS },
  ],
  [
    { variables: { CLIENT_AUTHORITY: 'a.test:7', TLS: '1' } },
    { authority: 'a.test:7', tls: { serverNameOverride: 'a.test' } },
  ],
  [{ flags: { address: `\${namespace}.test:7`, namespace: 'shop' } }, { address: 'shop.test:7' }],
  [
    { toml: '[profile.default.oauth]\naccess_token = "token"\nexpires_at = "2999-01-01T00:00:00Z"' },
    { apiKey: 'token', tls: {} },
  ],
  [
    { flags: { codecEndpoint: 'http://127.0.0.1:1', codecAuth: 'a', codecHeader: { Authorization: 'b' } } },
    { codec: { headers: { authorization: 'a' } } },
  ],
])('%j', (sources, expected) => expect(loadSettings(sources)).toMatchObject(expected));

test('header names are normalized, and an empty variable removes a header', () => {
  const { metadata } = loadSettings({
    toml: '[profile.default.grpc_meta]\nX_A_B = "file"\nx-c-d = "file"',
    variables: { GRPC_META_X_C_D: '', GRPC_META_X_E_F: 'variable' },
    flags: { grpcMeta: { 'X-A-B': 'flag' } },
  });
  expect(metadata).toEqual({ 'x-a-b': 'flag', 'x-e-f': 'variable' });
});

test.each([
  [{ flags: { profile: 'absent' } }, /no profile "absent"/],
  [{ flags: { configFile: 'absent.toml' } }, /no Temporal config file absent.toml/],
  [{ toml: 'api_key = "hush-hush\n' }, /^(?!.*hush).*line 1/s],
  [{ files: { [PRESETS]: 'env: "hush' } }, /^(?!.*hush).*YAML/s],
  [{ variables: { ENV: 'absent' } }, /environment "absent"/],
  [{ variables: { TLS: 'yes' } }, /TEMPORAL_TLS must be/],
  [{ variables: { TLS_CA: 'ca.pem', TLS_CA_DATA: 'ca' } }, /both a path/],
  [{ variables: { TLS_CA: '-----BEGIN hush' } }, /^(?!.*hush).*PEM text/s],
  [{ flags: { tlsCertPath: 'cert.pem' } }, /both a certificate and its key/],
  [{ flags: { tlsCaPath: 'absent.pem' } }, /absent.pem/],
  [{ flags: { apiKey: 'hush\nhush' } }, /^(?!.*hush).*the API key/s],
  [{ flags: { address: `\${namespace}.test:7` } }, /needs a namespace/],
  [{ toml: '[profile.default.oauth]\naccess_token = "t"\nexpires_at = "2020-01-01T00:00:00Z"' }, /expired/],
])('%j is rejected', (sources, message) => expect(() => loadSettings(sources)).toThrow(message));
