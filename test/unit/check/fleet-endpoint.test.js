import { afterEach, expect, test, vi } from 'vitest';
import { resolveFleetEndpoint } from '../../../src/harness/fleet/fleet-connection.js';

const CHECKED_SERVER = {
  disableConfigFile: true,
  address: 'checked.invalid:7233',
  apiKey: 'secret',
  grpcMeta: { authorization: 'secret' },
  tlsCertData: 'secret certificate',
  tlsKeyData: 'secret key',
  tlsCaData: 'authority',
  tlsServerName: 'checked.invalid',
};
const resolveEndpoint = (address, options = CHECKED_SERVER) =>
  resolveFleetEndpoint({ namespace: 'fleet', address }, options, '.');

afterEach(() => vi.unstubAllEnvs());

test.each([undefined, CHECKED_SERVER.address])('the checked server gets its credentials: address %s', (address) => {
  expect(resolveEndpoint(address)).toMatchObject({ apiKey: 'secret', metadata: { authorization: 'secret' } });
});

test('another address keeps TLS and the certificate authority, and gets no credential', () => {
  const { tls, ...endpoint } = resolveEndpoint('fleet.invalid:7233');
  expect(endpoint).toEqual({ address: 'fleet.invalid:7233', metadata: {} });
  expect(Object.keys(tls)).toEqual(['serverRootCACertificate']);
});

test('another address gets no credential from the environment', () => {
  vi.stubEnv('TEMPORAL_API_KEY', 'secret');
  vi.stubEnv('TEMPORAL_GRPC_META_AUTHORIZATION', 'secret');
  expect(resolveEndpoint('fleet.invalid:7233', { disableConfigFile: true })).toEqual({
    address: 'fleet.invalid:7233',
    tls: true,
    metadata: {},
  });
});
