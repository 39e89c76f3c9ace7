import { createRequire } from 'node:module';
import path from 'node:path';
import type * as WorkerPackage from '@temporalio/worker';
import type { SdkLocation } from './locate-sdk.js';

/** A loaded SDK. A process must not load a second one: two `@temporalio/proto` may crash on a shared protobufjs. */
export interface Sdk extends SdkLocation {
  readonly worker: typeof WorkerPackage;
  /** Loads one of the worker's own dependencies, such as `@temporalio/client`, or a file of it, `./lib/…`. */
  require<T>(request: string): T;
  /** Returns the path that `require` would load. */
  resolve(request: string): string;
}

export function loadSdk(location: SdkLocation): Sdk {
  const require = createRequire(path.join(location.directory, 'package.json'));
  return {
    ...location,
    require,
    resolve: require.resolve,
    get worker() {
      return require('./lib/index.js');
    },
  };
}

/** Starts the SDK's runtime with no logs, no metrics endpoint and no signal handlers, whatever user code installs. */
export function installQuietRuntime({ worker: { Runtime, DefaultLogger } }: Sdk): void {
  const runtime = Runtime.install({
    logger: new DefaultLogger('ERROR', () => {}),
    telemetryOptions: { logging: { filter: 'off' } },
    shutdownSignals: [],
  });
  // A module shared with the real worker may install its own, which would throw, or open a metrics port.
  Runtime.install = () => runtime;
}
