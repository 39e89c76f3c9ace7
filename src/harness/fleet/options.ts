/** Where a distributed check coordinates. By default, on the checked server, with its connection settings. */
export interface FleetOptions {
  /** Never the namespace that is checked. */
  readonly namespace: string;
  /** Another server. It is sent none of the checked server's credentials. */
  readonly address?: string | undefined;
  /** A profile of the Temporal config file, instead of every connection flag and variable. */
  readonly profile?: string | undefined;
}

export interface FleetCheckOptions extends FleetOptions {
  /** How many runs a worker takes at a time. */
  readonly batchSize?: number | undefined;
  /** How many milliseconds to wait while no worker has the check's builds. */
  readonly wait?: number | undefined;
}
