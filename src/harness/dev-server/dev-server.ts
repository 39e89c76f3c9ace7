import { execFile } from 'node:child_process';
import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import { RpcChildProcess } from '../process/child-process.js';
import { locateToolSdk } from '../sdk/locate-sdk.js';
import { INSTALL_ADVICE, resolveDevServerExecutable } from './executable.js';
import type { DevServerService } from './host.js';
import { createServerArguments } from './settings.js';

export interface DevServerOptions {
  /** The path of the Temporal CLI. */
  readonly path?: string | undefined;
  readonly dynamicConfig?: Readonly<Record<string, unknown>> | undefined;
}

/** A private dev server on loopback. It exits with this process, also after a SIGKILL. */
export interface DevServer {
  /** Rejects if the server can't start. */
  readonly address: Promise<string>;
  /** Resolves once its processes have exited. */
  close(): Promise<void>;
}

export function startDevServer({ path, dynamicConfig }: DevServerOptions = {}): DevServer {
  const executable = resolveDevServerExecutable(path);
  const { promise: address, resolve, reject } = Promise.withResolvers<string>();
  address.catch(() => {});
  const rejectStart = (reason: string): void => {
    const summary =
      executable.type === 'existing-path'
        ? `The dev server ${executable.path} did not start`
        : 'There is no `temporal` on PATH, and the SDK could not download a dev server';
    reject(new ReplayCheckError('no-dev-server', `${summary}: ${reason.trim()}`, { next: INSTALL_ADVICE }));
  };

  // The SDK does not notice that the server has exited, and waits for its startup timeout. So the server's own error
  // message is read from its output, and the executable is tested separately.
  const host = new RpcChildProcess<DevServerService>(new URL('./host.js', import.meta.url), {
    cwd: process.cwd(),
    // The server is short-lived and its heap is small, so Go's default collects far more often than it needs to.
    env: { GOGC: '400' },
    onOutput(text) {
      const [, reason] = /^Error: (.+)/m.exec(text) ?? [];
      if (reason) rejectStart(reason);
    },
  });
  const helpProcess =
    executable.type === 'existing-path'
      ? execFile(executable.path, ['server', 'start-dev', '--help'], (error, helpText) => {
          if (error || !helpText.includes('--headless'))
            rejectStart('it is not the Temporal CLI, or it does not run on this system.');
        })
      : undefined;
  host
    .call('startServer', locateToolSdk(), executable, createServerArguments(dynamicConfig))
    .then(resolve, (error) => rejectStart(getErrorMessage(error)));

  return {
    address,
    close() {
      helpProcess?.kill('SIGKILL');
      return host.close();
    },
  };
}
