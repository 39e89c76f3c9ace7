// The entry of the process that owns a dev server. The server is in its process group, so both exit with the parent.
import { serveRpc } from '../process/serve.js';
import { installQuietRuntime, loadSdk } from '../sdk/load-sdk.js';
import { findPackage, readPackageJson, type SdkLocation } from '../sdk/locate-sdk.js';
import type { DevServerExecutable } from './executable.js';

const STARTUP_TIMEOUT_MS = 60_000;
const DOWNLOAD_TTL_MS = 86_400_000;

/** Core stops a server whose handle is garbage-collected. */
const serverHandles = new Set<unknown>();

/** Resolves to the server's address. */
async function startServer(
  sdkLocation: SdkLocation,
  executable: DevServerExecutable,
  extraArgs: string[],
): Promise<string> {
  // The Temporal CLI reads flags from these variables, which describe the user's own server.
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) delete process.env[name];
  const sdk = loadSdk(sdkLocation);
  installQuietRuntime(sdk);
  const options = {
    ip: '127.0.0.1',
    ui: false,
    log: { format: 'pretty', level: 'error' },
    extraArgs,
    startupTimeout: STARTUP_TIMEOUT_MS,
  };

  const testingPackage = findPackage('@temporalio/testing', sdk.directory);
  if (testingPackage && readPackageJson(testingPackage)?.version === sdk.version) {
    const { TestWorkflowEnvironment } = sdk.require<typeof import('@temporalio/testing')>(testingPackage);
    const environment = await TestWorkflowEnvironment.createLocal({ server: { ...options, executable } });
    serverHandles.add(environment);
    return environment.connection.options.address;
  }
  // The internal call behind `createLocal`, for a project that has only @temporalio/worker.
  const download = { downloadDir: null, version: 'default', ttl: DOWNLOAD_TTL_MS, sdkName: 'sdk-typescript' };
  const server = await sdk.worker.Runtime.instance().createEphemeralServer({
    ...options,
    type: 'dev-server',
    exe: executable.type === 'existing-path' ? executable : { ...executable, ...download, sdkVersion: sdk.version },
    namespace: 'default',
    port: null,
    uiPort: null,
    dbFilename: null,
  });
  serverHandles.add(server);
  const { native } = sdk.require<typeof import('@temporalio/core-bridge')>('@temporalio/core-bridge');
  return native.ephemeralServerGetTarget(server);
}

export type DevServerService = { startServer: typeof startServer };

serveRpc({ startServer } satisfies DevServerService);
