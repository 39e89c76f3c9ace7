import type { RunFilter } from '../../core/selection/query.js';
import type { RunSelectionOptions } from '../../core/selection/run-selection.js';

/** The Temporal CLI's flags. Each overrides its `TEMPORAL_*` variable, which overrides the profile. */
export interface ConnectionOptions {
  readonly address?: string | undefined;
  readonly namespace?: string | undefined;
  readonly profile?: string | undefined;
  readonly configFile?: string | undefined;
  readonly disableConfigFile?: boolean | undefined;
  readonly disableConfigEnv?: boolean | undefined;
  readonly apiKey?: string | undefined;
  readonly clientAuthority?: string | undefined;
  readonly tls?: boolean | undefined;
  readonly tlsCertPath?: string | undefined;
  readonly tlsCertData?: string | undefined;
  readonly tlsKeyPath?: string | undefined;
  readonly tlsKeyData?: string | undefined;
  readonly tlsCaPath?: string | undefined;
  readonly tlsCaData?: string | undefined;
  readonly tlsServerName?: string | undefined;
  readonly grpcMeta?: Readonly<Record<string, string>> | undefined;
  readonly codecEndpoint?: string | undefined;
  readonly codecAuth?: string | undefined;
  readonly codecHeader?: Readonly<Record<string, string>> | undefined;
  /** The maximum number of history requests per second. */
  readonly rps?: number | undefined;
  /** How many milliseconds to retry a server that has stopped responding. */
  readonly serverTimeout?: number | undefined;
}

/** Which runs to select, and from which server. */
export interface ServerOptions extends ConnectionOptions, RunFilter, RunSelectionOptions {
  /** Read runs from the server that the environment names, although no other option implies a server. */
  readonly server?: boolean | undefined;
  /** Fetch no more runs after this many milliseconds. */
  readonly timeBudget?: number | undefined;
}
