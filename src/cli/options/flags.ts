import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Shard } from '../../core/shard.js';
import type { ProjectOptions } from '../../harness/project/project.js';

/** The parser of a flag that repeats. */
export function collectValues(value: string, previous: readonly string[] = []): string[] {
  return [...previous, value];
}

export function parsePositiveInteger(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('It must be a whole number from 1 up.');
  return Number(value);
}

export function parseShard(value: string): Shard {
  const [, index, count] = (/^(\d+)\/(\d+)$/.exec(value) ?? []).map(Number);
  if (!index || !count || index > count) throw new InvalidArgumentError('Write it as I/N, with I from 1 to N.');
  return { index, count };
}

type PackageVersion = readonly [name: string, version: string];

function collectPackage(value: string, previous: readonly PackageVersion[] = []): PackageVersion[] {
  const [, name, version] = /^(@?[^@]+)@(.+)$/.exec(value) ?? [];
  if (!name || !version) throw new InvalidArgumentError('Write it as NAME@VERSION.');
  if (previous.some(([previousName, previousVersion]) => previousName === name && previousVersion !== version))
    throw new InvalidArgumentError(`${name} is already given with another version.`);
  return [...previous, [name, version]];
}

/**
 * Commander keeps only the last value of a repeated flag, which would silently skip a config, a query or a shard. This
 * makes a second, different value an error, for every flag that does not collect its values in an array.
 */
export function rejectRepeatedFlags(command: Command): void {
  for (const option of command.options.filter(({ negate }) => !negate)) {
    const values = new Set<unknown>();
    command.on(`option:${option.name()}`, (value) => {
      // The message has no values, since they can be credentials.
      if (values.add(value).size > 1 && !Array.isArray(command.getOptionValue(option.attributeName())))
        command.error(`error: ${option.long} takes one value, and was given several`);
    });
  }
}

export interface ProjectFlags
  extends Pick<ProjectOptions, 'workflows' | 'workerOptions' | 'bundle' | 'against' | 'ungate'> {
  readonly config?: string;
  readonly worker?: readonly string[];
  readonly build?: readonly string[];
  readonly package?: readonly PackageVersion[];
}

/** The flags that name the code. */
export function declareProjectFlags(command: Command): Command {
  return command
    .option('--workflows <file>', 'the file that exports the workflows')
    .option('--worker-options <file>', "a module that default-exports the worker's options")
    .option('--bundle <file>', 'a prebuilt workflow bundle, instead of --workflows')
    .option('--worker <name|file>', 'only this worker of a project that has several; repeats', collectValues)
    .option('--config <file>', 'the config (default: replay-check.config.ts, if it exists)');
}

/** The flags that choose builds. */
export function declareBuildFlags(command: Command, { againstRepeats = false } = {}): Command {
  const against = new Option(
    '--against <baseline>',
    `compare with a DIRECTORY, git:REF or configured BUILD${againstRepeats ? '; repeats, for older releases' : ''}`,
  );
  // After --no-against, the previous value is false.
  if (againstRepeats) against.argParser((value, previous: string[] | false) => collectValues(value, previous || []));
  return command
    .option('--build <name>', 'run only this configured build; repeats', collectValues)
    .addOption(against)
    .option('--no-against', "omit the config's baseline")
    .option(
      '--package <name@version>',
      'override a package version in the builds, in a private install; repeats',
      collectPackage,
    )
    .option('--ungate <patch>', 'make patched(PATCH) true with no marker; repeats', collectValues);
}

export function toProjectOptions({
  config,
  workflows,
  workerOptions,
  bundle,
  against,
  ungate,
  worker,
  build,
  package: packages,
}: ProjectFlags): ProjectOptions {
  return {
    config,
    workflows,
    workerOptions,
    bundle,
    against,
    ungate,
    workers: worker,
    builds: build,
    packages: packages && Object.fromEntries(packages),
  };
}
