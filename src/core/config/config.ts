import { z } from 'zod';
import { ReplayCheckError } from '../error.js';
import { FINDING_KINDS, type FindingKind } from '../finding-kinds.js';
import { STATUSES } from '../status.js';
import { recordingConfigShape } from './recording-config.js';

const text = z.string().min(1);

const code = {
  workflows: text.optional().describe('The file that exports the workflows.'),
  workerOptions: text
    .optional()
    .describe("A module whose default export is the worker's options, or a function that returns them."),
  bundle: text.optional().describe('A prebuilt workflow bundle, instead of workflows.'),
  prepare: text.optional().describe('A shell command that generates code, run in a private copy after the install.'),
};

const build = z.strictObject({
  ...code,
  folder: text.optional().describe('Another project directory.'),
  git: text.optional().describe('A git revision.'),
  packages: z.record(text, text).optional().describe("Package versions that override the build's own."),
  ungate: z.array(text).optional().describe('Patch ids for which patched() is true and writes no marker.'),
  declinePatches: z.array(text).optional().describe("Patch ids that the worker's patchActivationCallback declines."),
  informational: z.boolean().optional().describe('Its results never fail the check.'),
});

const oneOrMore = z.union([text, z.array(text).min(1)]);

const expectation = z
  .strictObject({
    build: oneOrMore.optional().describe('The builds that it applies to; by default all.'),
    history: oneOrMore.optional().describe('Globs of history files, relative to the config.'),
    marker: text.optional().describe('A patch id: histories that carry its marker, and fail because of it.'),
    status: z.enum(STATUSES).exclude(['pass', 'unchecked', 'error']),
    finding: z
      .enum(Object.keys(FINDING_KINDS) as [FindingKind])
      .optional()
      .describe('The kind of finding that the result must have, and no other.'),
    reason: text.describe('Why this is accepted.'),
  })
  .refine(
    ({ history, marker, finding }) => history || marker || finding,
    'Name a history, a marker or a finding, or this would accept every failure.',
  )
  .refine(
    ({ marker, build }) => !marker || build,
    "Name the build that lacks the marker's gate, or this would accept its removal from any build.",
  );

const breakExpectation = z.strictObject({
  break: text.describe('The id of a break that exploration found, as the report prints it.'),
  reason: text.describe('Why this is accepted.'),
});

const worker = z.strictObject({
  ...code,
  workerFile: text.optional().describe('The file that creates the worker, by which --worker can name it.'),
  taskQueues: z.array(text).optional().describe('The task queues that it polls.'),
  histories: oneOrMore.optional().describe('Its own histories. By default, its subdirectory of the shared ones.'),
  scenarios: recordingConfigShape.scenarios,
  builds: z
    .record(text, z.strictObject(code))
    .optional()
    .describe("This worker's code paths in a build, if they differ."),
});

const explore = z.strictObject({
  exclude: z.array(text).optional().describe('Workflow types that are not explored.'),
  runs: z.int().min(1).optional().describe('The default for --runs.'),
  seed: z.int().min(0).optional().describe('The default for --seed.'),
});

export const configSchema = z.strictObject({
  $schema: text.optional(),
  ...code,
  histories: oneOrMore.optional().describe('Files, directories or globs to check when none are given.'),
  workers: z
    .record(z.string().regex(/^\w[\w.-]*$/, 'A worker name is made of letters, digits and . - _'), worker)
    .refine((workers) => Object.keys(workers).length > 0, 'List at least one worker.')
    .optional()
    .describe('The workers of a project that has several. The other keys apply to all of them.'),
  baseline: text.optional().describe('The default for --against: a build, a directory or git:REF.'),
  builds: z
    .record(z.string().regex(/^\w[\w.@+-]*$/, 'A build name is made of letters, digits and . @ + - _'), build)
    .optional(),
  expect: z
    .array(z.union([expectation, breakExpectation]))
    .optional()
    .describe('Results and breaks that are known and accepted.'),
  explore: explore.optional().describe('The settings of exploration.'),
  ignore: z
    .array(text)
    .optional()
    .describe('Paths whose values may differ, such as input[0].sentAt or charge:**.nonce.'),
  control: text.optional().describe('The activity or child that the control renames.'),
  strict: z.boolean().optional().describe('Fail on changed results too.'),
  ...recordingConfigShape,
});

/** What `replay-check.config.ts` default-exports. */
export type Config = z.input<typeof configSchema>;
export type ParsedConfig = z.output<typeof configSchema>;
export type Expectation = z.output<typeof expectation>;
export type BreakExpectation = z.output<typeof breakExpectation>;

export function parseConfig(value: unknown, name: string): ParsedConfig {
  const fail = (problems: string): never => {
    throw new ReplayCheckError('bad-config', `${name} is not a valid config:\n${problems}`, {
      next: 'docs/reference.md lists every key.',
    });
  };
  const parsed = configSchema.safeParse(value);
  if (!parsed.success) return fail(z.prettifyError(parsed.error));
  const workerError = findWorkerConfigError(parsed.data);
  if (workerError) return fail(workerError);
  const names = new Set(['baseline', ...Object.keys(parsed.data.builds ?? { current: {} })]);
  const unknown = parsed.data.expect
    ?.flatMap((entry) => ('build' in entry && entry.build) || [])
    .find((buildName) => !names.has(buildName));
  return unknown
    ? fail(`An expectation names the build "${unknown}", which is not one of: ${[...names].join(', ')}.`)
    : parsed.data;
}

/** Why the keys of a config with `workers` contradict each other, if they do. */
function findWorkerConfigError(config: ParsedConfig): string | undefined {
  if (!config.workers) return undefined;
  const topLevelKey = (['workflows', 'bundle', 'workerOptions', 'scenarios'] as const).find((key) => config[key]);
  if (topLevelKey) return `"${topLevelKey}" belongs to one worker. Move it into an entry of "workers".`;
  for (const [name, { workflows, bundle, workerOptions }] of Object.entries(config.builds ?? {})) {
    if (workflows ?? bundle ?? workerOptions)
      return `builds.${name} names the code of one worker. Move those keys to workers.NAME.builds.${name}.`;
  }
  const workerByScenario = new Map<string, string>();
  for (const [name, { builds = {}, scenarios = {} }] of Object.entries(config.workers)) {
    const unknownBuild = Object.keys(builds).find((buildName) => !Object.hasOwn(config.builds ?? {}, buildName));
    if (unknownBuild) return `workers.${name}.builds overrides "${unknownBuild}", which is not in "builds".`;
    for (const scenario of Object.keys(scenarios)) {
      const owner = workerByScenario.getOrInsert(scenario, name);
      if (owner !== name) return `The workers ${owner} and ${name} both have a scenario "${scenario}". Rename one.`;
    }
  }
  return undefined;
}
