import { type Command, Option } from 'commander';
import type { FleetOptions } from '../../harness/fleet/options.js';

export interface FleetFlags {
  readonly fleet?: string;
  readonly fleetAddress?: string;
  readonly fleetProfile?: string;
}

/** The flags that say where a distributed check coordinates. Flags that are declared next join their group. */
export function declareFleetFlags(command: Command, { required = false } = {}): Command {
  return command
    .hook('preAction', () => {
      const dependentOption = command.options.find(
        (option) => /^--(fleet-|batch-size)/.test(option.flags) && command.getOptionValue(option.attributeName()),
      );
      if (dependentOption && command.getOptionValue('fleet') === undefined)
        command.error(`error: ${dependentOption.long} needs --fleet`);
    })
    .optionsGroup('On several machines:')
    .addOption(
      new Option(
        '--fleet <namespace>',
        'the namespace that coordinates checks and workers; never the checked namespace',
      ).makeOptionMandatory(required),
    )
    .option('--fleet-address <host:port>', 'its server, if that is another; gets no credentials')
    .option('--fleet-profile <name>', "a profile with that server's address and credentials");
}

export function toFleetOptions({ fleet = '', fleetAddress, fleetProfile }: FleetFlags): FleetOptions {
  return { namespace: fleet, address: fleetAddress, profile: fleetProfile };
}
