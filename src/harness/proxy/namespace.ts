import { setTimeout as sleep } from 'node:timers/promises';
import type { ParsedConfig } from '../../core/config/config.js';
import { SEARCH_ATTRIBUTE_TYPES } from '../../core/config/recording-config.js';
import { NAMESPACE_REFRESH_MS } from '../dev-server/settings.js';
import { GrpcStatus } from './grpc.js';
import type { ServerApi } from './server-api.js';

export const FIRST_NAMESPACE = 'default';

const DAY_SECONDS = 86_400;
const MAX_PROBE_COUNT = 200;

/** Registers a namespace, with the search attributes and Nexus endpoints that the config names. */
export async function prepareNamespace(
  api: ServerApi,
  namespace: string,
  { searchAttributes = {}, nexusEndpoints = {} }: NonNullable<ParsedConfig['devServer']> = {},
): Promise<void> {
  if (namespace !== FIRST_NAMESPACE)
    await api.call('RegisterNamespace', { namespace, workflowExecutionRetentionPeriod: { seconds: DAY_SECONDS } });
  await waitUntilQueryable(api, namespace, '');

  const attributes = Object.entries(searchAttributes);
  if (attributes.length > 0) {
    const typeNumbers = attributes.map(([name, type]) => [name, SEARCH_ATTRIBUTE_TYPES.indexOf(type) + 1]);
    await api.call('AddSearchAttributes', { namespace, searchAttributes: Object.fromEntries(typeNumbers) });
    await waitUntilQueryable(api, namespace, `\`${attributes[0]?.[0]}\` IS NULL`);
  }
  const endpoints = Object.entries(nexusEndpoints);
  for (const [name, taskQueue] of endpoints)
    await api.call('CreateNexusEndpoint', { spec: { name, target: { worker: { namespace, taskQueue } } } });
  // Each of the server's services has a cache of its own, and only the frontend's can be probed.
  if (attributes.length + endpoints.length > 0) await sleep(2 * NAMESPACE_REFRESH_MS);
}

async function waitUntilQueryable(api: ServerApi, namespace: string, query: string): Promise<void> {
  for (let probe = 0; probe < MAX_PROBE_COUNT; probe++) {
    const { status } = await api.tryCall('CountWorkflowExecutions', { namespace, query });
    if (status === GrpcStatus.Ok || status === GrpcStatus.Unavailable) return;
    await sleep(NAMESPACE_REFRESH_MS / 2);
  }
}
