import { type Command, InvalidArgumentError } from 'commander';
import ms from 'ms';
import { ReplayCheckError } from '../../core/error.js';
import type { InputOptions } from '../../harness/input/history-input.js';
import type { ConnectionOptions, ServerOptions } from '../../harness/server/options.js';
import { collectValues, parsePositiveInteger, parseShard } from './flags.js';

type Headers = 'grpcMeta' | 'codecHeader';
export type ConnectionFlags = Omit<ConnectionOptions, Headers> & { readonly [Key in Headers]?: readonly string[] };
export type InputFlags = Omit<ServerOptions, Headers> & ConnectionFlags;

/** In milliseconds. A bare number is rejected, since its unit would be a guess. */
export function parseDuration(value: string): number {
  const duration = /^[\d.]+ ?[a-z]+$/.test(value) ? ms(value as ms.StringValue) : undefined;
  if (!duration) throw new InvalidArgumentError('Write it with a unit, as in 90s, 10m or 7d.');
  return duration;
}

function parseTimeOrAge(value: string): Date | number {
  const time = /^\d{4}-\d\d-\d\d/.test(value) ? new Date(value) : parseDuration(value);
  if (Number.isNaN(new Date(time).getTime())) throw new InvalidArgumentError('Write it as 7d or as 2026-03-01.');
  return time;
}

function parseSample(value: string): ServerOptions['sample'] {
  if (!value.endsWith('%')) return { count: parsePositiveInteger(value) };
  const share = Number(value.slice(0, -1)) / 100;
  if (!(share > 0 && share <= 1)) throw new InvalidArgumentError('A percentage must be above 0% and at most 100%.');
  return { share };
}

function parseBoolean(value: string): boolean {
  if (value !== 'true' && value !== 'false') throw new InvalidArgumentError('It must be true or false.');
  return value === 'true';
}

/** Not a parser of commander's, whose error would print the value. */
function parseHeaders(flag: string, pairs: readonly string[] | undefined): Record<string, string> | undefined {
  const splitPair = (pair: string): string[] => {
    const parts = /^([\w.-]+)=(.*)$/s.exec(pair);
    if (!parts) throw new ReplayCheckError('bad-flag', `Write each ${flag} as KEY=VALUE.`);
    return parts.slice(1);
  };
  return pairs && Object.fromEntries(pairs.map(splitPair));
}

/** The flags that select histories. */
export function declareInputFlags(command: Command): Command {
  command
    .option('--shard <i/n>', 'check one of n disjoint parts', parseShard)
    .optionsGroup('Runs from a server:')
    .option('--server', "the open runs of the worker's task queue; any filter or --address implies it")
    .option('-q, --query <query>', 'the runs that match a visibility query')
    .option('-w, --workflow-id <id>', 'the runs with this workflow id')
    .option('--workflow-type <type>', 'only runs of this type')
    .option('--task-queue <name>', "only runs of this task queue (default: the worker's)")
    .option('--since <age|date>', 'only runs started since then, open or closed', parseTimeOrAge)
    .option('--until <age|date>', 'only runs started before then', parseTimeOrAge)
    .option('--include-closed', 'closed runs too')
    .option('--include-pinned', 'runs that are pinned to another version too')
    .option('--limit <n>', 'at most n runs', parsePositiveInteger)
    .option('--sample <n|n%>', 'a random sample, the same for the same seed', parseSample)
    .option('--seed <text>', 'the seed of the sample')
    .option('--time-budget <duration>', 'fetch no more runs after this time', parseDuration);
  return declareConnectionFlags(command);
}

/** The Temporal CLI's own flags. */
export function declareConnectionFlags(command: Command): Command {
  return command
    .optionsGroup('Connection (TEMPORAL_* variables and profiles work too):')
    .option('--address <host:port>', 'the server (default: localhost:7233)')
    .option('-n, --namespace <name>', "the namespace (default: the worker's)")
    .option('--profile <name>', 'a profile of the Temporal config file')
    .option('--config-file <file>', 'the Temporal config file')
    .option('--disable-config-file', 'read no Temporal config file')
    .option('--disable-config-env', 'read no TEMPORAL_* variable')
    .option('--api-key <key>', 'an API key; TEMPORAL_API_KEY keeps it out of the process list')
    .option('--client-authority <host>', 'the :authority header of each call')
    .option('--tls [true|false]', 'use TLS (default: with an API key or any TLS flag)', parseBoolean)
    .option('--tls-cert-path <file>', 'the client certificate')
    .option('--tls-key-path <file>', 'its key')
    .option('--tls-ca-path <file>', "the server's certificate authority")
    .option('--tls-cert-data <pem>', 'the client certificate, as text')
    .option('--tls-key-data <pem>', 'its key, as text')
    .option('--tls-ca-data <pem>', 'the certificate authority, as text')
    .option('--tls-server-name <name>', "the name on the server's certificate")
    .option('--grpc-meta <key=value>', 'a header for each call; repeats', collectValues)
    .option('--codec-endpoint <url>', 'a codec server that decodes payloads, those of files too')
    .option('--codec-auth <value>', 'its Authorization header')
    .option('--codec-header <key=value>', 'another header for it; repeats', collectValues)
    .option('--rps <n>', 'the maximum number of history requests per second (default: 1000)', parsePositiveInteger)
    .option(
      '--server-timeout <duration>',
      'how long to retry a server that is not responding (default: 2m)',
      parseDuration,
    )
    .optionsGroup('Options:');
}

const CONNECTION_FLAGS = [
  'address',
  'namespace',
  'profile',
  'configFile',
  'disableConfigFile',
  'disableConfigEnv',
  'apiKey',
  'clientAuthority',
  'tls',
  'tlsCertPath',
  'tlsCertData',
  'tlsKeyPath',
  'tlsKeyData',
  'tlsCaPath',
  'tlsCaData',
  'tlsServerName',
  'codecEndpoint',
  'codecAuth',
  'rps',
  'serverTimeout',
] as const;

export function getConnectionOptions(flags: ConnectionFlags): ConnectionOptions {
  return {
    ...Object.fromEntries(CONNECTION_FLAGS.map((name) => [name, flags[name]])),
    grpcMeta: parseHeaders('--grpc-meta', flags.grpcMeta),
    codecHeader: parseHeaders('--codec-header', flags.codecHeader),
  };
}

export function getInputOptions(paths: readonly string[], flags: InputFlags): InputOptions {
  const { server, query, workflowId, workflowType, taskQueue, since, until, includeClosed } = flags;
  const { shard, includePinned, limit, sample, seed, timeBudget } = flags;
  return {
    paths,
    ...{ server, query, workflowId, workflowType, taskQueue, since, until, includeClosed },
    ...{ shard, includePinned, limit, sample, seed, timeBudget },
    ...getConnectionOptions(flags),
  };
}
