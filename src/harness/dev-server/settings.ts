/** How long a service of the dev server may take to see a change to a namespace. */
export const NAMESPACE_REFRESH_MS = 200;

const DYNAMIC_CONFIG = {
  // By default no timer fires in under a second.
  'history.timerProcessorMaxTimeShift': '10ms',
  // Scenarios reuse one workflow id.
  'history.workflowIdReuseMinimalInterval': '0s',
  // By default the server closes a connection after 5 minutes, or 2 idle ones, and `ServerApi` has only one.
  'frontend.keepAliveMaxConnectionAge': '168h',
  'frontend.keepAliveMaxConnectionIdle': '168h',
  // It also closes one whose process is too busy to answer a ping within 10 seconds.
  'frontend.keepAliveTime': '168h',
  // With one partition, a single poller gets each task at once.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  'system.namespaceCacheRefreshInterval': `${NAMESPACE_REFRESH_MS}ms`,
};

/** The arguments of `temporal server start-dev` that lower its latency. `dynamicConfig` overrides them. */
export function createServerArguments(dynamicConfig: Readonly<Record<string, unknown>> = {}): string[] {
  return Object.entries({ ...DYNAMIC_CONFIG, ...dynamicConfig }).flatMap(([key, value]) => [
    '--dynamic-config-value',
    `${key}=${JSON.stringify(value)}`,
  ]);
}
