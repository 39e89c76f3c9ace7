import { Command } from 'commander';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../../src/cli/commands.js';
import { rejectRepeatedFlags } from '../../../src/cli/options/flags.js';

function parseFlags(commandName, args) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  COMMANDS.find(({ name }) => name === commandName).declare(command);
  rejectRepeatedFlags(command);
  return command.parse(args.split(' '), { from: 'user' }).opts();
}

test.each([
  ['check', '--config a.ts --config b.ts', '--config'],
  ['check', '--shard 1/2 --shard=2/2', '--shard'],
  ['check', '-q a --query b', '--query'],
  ['check', '--bail --bail 2', '--bail'],
  ['check', '--api-key secret1 --api-key secret2', '--api-key'],
  ['patches', '--against git:a --against git:b', '--against'],
  ['record', '--workflows a.ts --workflows b.ts', '--workflows'],
])('%s %s is refused, without printing the values', (commandName, args, flag) => {
  expect(() => parseFlags(commandName, args)).toThrow(
    new RegExp(`^error: ${flag} takes one value, and was given several$`),
  );
});

test('two versions of one package are refused', () => {
  expect(() => parseFlags('check', '--package ms@1.0.0 --package ms@2.0.0')).toThrow('already given');
});

test.each([
  ['--config a.ts --config a.ts --strict --strict', { config: 'a.ts', strict: true }],
  ['--build a --build b --worker c --worker d', { build: ['a', 'b'], worker: ['c', 'd'] }],
  ['--against a --against b', { against: ['a', 'b'] }],
  ['--against a --no-against', { against: false }],
  ['--no-against --against a', { against: ['a'] }],
])('check %s loses no value', (args, expected) => {
  expect(parseFlags('check', args)).toMatchObject(expected);
});
