import { hostname } from 'node:os';
import type { NativeConnection, Worker, WorkerOptions } from '@temporalio/worker';
import { ReplayCheckError } from '../../core/error.js';
import type { OperationOptions } from '../events.js';
import { installQuietRuntime } from '../sdk/load-sdk.js';
import type { ConnectionOptions } from '../server/options.js';
import { loadProfile, resolveEndpoint, type ServerEndpoint } from '../server/profile.js';
import { ServerConnection, type WorkflowService } from '../server/server-connection.js';
import { createServerError } from '../server/server-errors.js';
import type { FleetOptions } from './options.js';
import { DISCOVERY_TASK_QUEUE } from './protocol.js';

const TASK_QUEUE_TYPE_ACTIVITY = 2;

/** A worker that has polled in the last few minutes. */
export interface FleetWorkerIdentity {
  readonly name: string;
  readonly fingerprint: string;
}

/** The checked server's API key, headers and client certificate are sent to no other address and no other profile. */
export function resolveFleetEndpoint(
  { address, profile }: FleetOptions,
  checkedServerOptions: ConnectionOptions,
  cwd: string,
): ServerEndpoint {
  if (profile) {
    const { configFile } = checkedServerOptions;
    return resolveEndpoint(loadProfile({ profile, address, configFile, disableConfigEnv: true }, cwd));
  }
  const checkedEndpoint = resolveEndpoint(loadProfile(checkedServerOptions, cwd));
  if (!address || address === checkedEndpoint.address) return checkedEndpoint;
  // TLS stays on, with the same certificate authority: run ids and findings must not fall back to plaintext.
  const { tls } = checkedEndpoint;
  const serverRootCACertificate = typeof tls === 'object' ? tls.serverRootCACertificate : undefined;
  return { address, tls: serverRootCACertificate ? { serverRootCACertificate } : Boolean(tls), metadata: {} };
}

/** The namespace in which a distributed check runs, and the only one that is written to. Close it when done. */
export class FleetConnection {
  readonly namespace: string;
  readonly server: ServerConnection;
  #connection: NativeConnection | undefined;
  readonly #workers: { worker: Worker; ended: Promise<unknown> }[] = [];

  /** It does not connect yet. */
  constructor(fleetOptions: FleetOptions, options: ConnectionOptions & OperationOptions, cwd: string) {
    this.namespace = fleetOptions.namespace;
    this.server = new ServerConnection(resolveFleetEndpoint(fleetOptions, options, cwd), options);
  }

  /** Compares names only, since one server can have many addresses. */
  assertDifferentNamespace(checked: string): void {
    if (checked.toLowerCase() !== this.namespace.toLowerCase()) return;
    throw new ReplayCheckError(
      'same-namespace',
      `${checked} is the namespace to check, and nothing is written to it.`,
      {
        next: 'Give --fleet a namespace of its own: temporal operator namespace create --namespace replay-check',
      },
    );
  }

  call<T>(request: (service: WorkflowService) => Promise<T>): Promise<T> {
    return this.server.call(this.namespace, 'other', request);
  }

  async listWorkers(): Promise<FleetWorkerIdentity[]> {
    const { pollers } = await this.call((service) =>
      service.describeTaskQueue({
        namespace: this.namespace,
        taskQueue: { name: DISCOVERY_TASK_QUEUE },
        taskQueueType: TASK_QUEUE_TYPE_ACTIVITY,
      }),
    );
    return pollers.map(({ identity }) => {
      const [name = '', fingerprint = ''] = (identity ?? '').split(' ');
      return { name, fingerprint };
    });
  }

  /** Starts a Temporal worker of the tool's SDK. `ended` rejects if it fails before the fleet is closed. */
  async startWorker(fingerprint: string, options: WorkerOptions): Promise<{ ended: Promise<void> }> {
    const { sdk, endpoint } = this.server;
    const fail = (error: unknown): never => {
      throw createServerError(error, endpoint);
    };
    if (!this.#connection) {
      // Connecting with the gRPC client first gives a more specific error.
      await this.listWorkers();
      try {
        installQuietRuntime(sdk);
      } catch {
        // A program that uses the API has a runtime of its own.
      }
      this.#connection = await sdk.worker.NativeConnection.connect(endpoint).catch(fail);
    }
    const worker = await sdk.worker.Worker.create({
      ...options,
      connection: this.#connection,
      namespace: this.namespace,
      identity: `${process.pid}@${hostname()} ${fingerprint}`,
    }).catch(fail);
    const ended = worker.run().catch(fail);
    this.#workers.push({ worker, ended: ended.catch(() => {}) });
    return { ended };
  }

  async close(): Promise<void> {
    await this.server.close();
    for (const { worker } of this.#workers) if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.all(this.#workers.map(({ ended }) => ended));
    await this.#connection?.close();
  }
}
