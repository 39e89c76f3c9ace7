import type { Client, WorkflowHandle, WorkflowOptions } from '@temporalio/client';
import ms, { type StringValue } from 'ms';
import { z } from 'zod';

/** A step that plain data can't express. Its return value is reported in `answers`. */
export type StepFunction = (run: { client: Client; handle: WorkflowHandle }) => unknown;

// biome-ignore lint/suspicious/noExplicitAny: a fake takes the arguments of its activity, with no annotation needed
export type FakeActivity = ((...args: any[]) => unknown) | { returns: unknown } | { fails: string };

const text = z.string().min(1);
const args = z.array(z.unknown()).optional().describe('The arguments.');
const times = z.int().min(1);
const isFunction = (value: unknown): boolean => typeof value === 'function';
/** Used in file names. */
const name = z.string().regex(/^\w[\w-]{0,79}$/, 'A name is made of at most 80 letters, digits, - and _');

/** A schema whose TypeScript type says more than JSON Schema could. */
function withType<T>(schema: z.ZodType): z.ZodType<T, T> {
  return schema as z.ZodType<T, T>;
}

const ACTIONS = ['signal', 'update', 'query', 'cancel', 'waitFor', 'hold', 'run', 'stop'] as const;
const ACTIONS_BY_OPTION = {
  args: ['signal', 'update', 'query'],
  to: ['signal', 'update', 'query', 'cancel'],
  fails: ['update', 'query', 'run'],
  during: ['signal', 'update', 'query', 'cancel', 'hold', 'run', 'stop'],
} as const;

const step = z
  .strictObject({
    signal: text.optional().describe('Send this signal.'),
    update: text.optional().describe('Send this update. Its result is collected later.'),
    query: text.optional().describe('Send this query.'),
    cancel: z.literal(true).optional().describe('Cancel the workflow.'),
    waitFor: z
      .union(
        [
          z.literal('end'),
          z.strictObject({ activity: text, times: times.optional() }),
          z.strictObject({ timers: times }),
          z.strictObject({ query: text, args, equals: z.unknown() }),
        ],
        "Write 'end', { activity, times }, { timers } or { query, args, equals }.",
      )
      .optional()
      .describe('Let the run continue until this condition holds.'),
    hold: name
      .regex(/^\D/, 'A hold does not begin with a digit.')
      .optional()
      .describe('Name this waiting point, and save the history at it.'),
    run: withType<StepFunction>(z.unknown().refine(isFunction, 'It must be a function.'))
      .optional()
      .describe("A function that gets the client and the workflow's handle."),
    stop: z.literal(true).optional().describe('Terminate a workflow that never ends.'),
    args,
    to: text.optional().describe("The id of another workflow, such as a child; by default the scenario's own."),
    during: z
      .union([text, z.strictObject({ timer: z.literal(true) })], "Write an activity's name, or { timer: true }.")
      .optional()
      .describe('Execute the step while this activity, or a timer, is pending, rather than when the run is idle.'),
    fails: z.boolean().optional().describe('The step may fail, as an update that a validator rejects does.'),
  })
  .superRefine((value, context) => {
    const [action, ...otherActions] = ACTIONS.filter((key) => value[key] !== undefined);
    if (!action || otherActions.length > 0)
      return context.addIssue(`A step has exactly one of: ${ACTIONS.join(', ')}.`);
    for (const [key, actions] of Object.entries<readonly string[]>(ACTIONS_BY_OPTION)) {
      if (value[key as keyof typeof ACTIONS_BY_OPTION] !== undefined && !actions.includes(action))
        context.addIssue(`A ${action} step takes no "${key}".`);
    }
  });

export type ScenarioStep = z.output<typeof step>;

const fake = z
  .unknown()
  .refine(
    (value) => isFunction(value) || /^(returns|fails)$/.test(Object.keys(value ?? {}).join()),
    'A fake is a function, { returns: value } or { fails: message }.',
  );

const duration = z
  .union([z.number(), text])
  .transform((value) => (typeof value === 'number' ? value : ms(value as StringValue)))
  .refine((value) => value > 0, 'Write a duration, such as "90s", or a number of milliseconds.');

const sdkValue = z.unknown().optional();

/** The SDK validates the values, but silently ignores a misspelled key. */
const startOptions = z.strictObject(
  {
    cronSchedule: sdkValue,
    followRuns: sdkValue,
    memo: sdkValue,
    priority: sdkValue,
    requestEagerStart: sdkValue,
    retry: sdkValue,
    searchAttributes: sdkValue,
    startDelay: sdkValue,
    staticDetails: sdkValue,
    staticSummary: sdkValue,
    typedSearchAttributes: sdkValue,
    typeInfo: sdkValue,
    versioningOverride: sdkValue,
    workflowExecutionTimeout: sdkValue,
    workflowIdConflictPolicy: sdkValue,
    workflowIdReusePolicy: sdkValue,
    workflowRunTimeout: sdkValue,
    workflowTaskTimeout: sdkValue,
  } satisfies Record<Exclude<keyof WorkflowOptions, 'workflowId' | 'taskQueue'>, z.ZodType>,
  {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `Not a start option of the SDK: ${issue.keys.join(', ')}. Set args, workflowId, taskQueue and signalWithStart on the scenario itself.`
        : undefined,
  },
);

const scenario = z.strictObject({
  workflow: text.describe('The workflow type.'),
  args,
  steps: z
    .array(
      z.preprocess((value) => (isFunction(value) ? { run: value } : value), step) as z.ZodType<
        ScenarioStep,
        ScenarioStep | StepFunction
      >,
    )
    .refine((steps) => {
      const holds = steps.flatMap(({ hold }) => hold ?? []);
      return new Set(holds).size === holds.length;
    }, 'Two holds have the same name.')
    .refine((steps) => !steps.slice(0, -1).some(({ stop }) => stop), 'No step can follow a stop.')
    .optional()
    .describe('The signals, updates, queries and waits to execute, in order.'),
  activities: z
    .record(text, withType<FakeActivity>(fake))
    .optional()
    .describe("Fake activities by name. They replace the worker options' activities."),
  shortenTimers: z.boolean().optional().describe('Shorten each timer of a second or more that has to fire.'),
  timeout: duration.optional().describe('How long one run may take; by default 60s.'),
  builds: z.array(text).min(1).optional().describe('The builds that the scenario applies to; by default all.'),
  workflowId: text.optional().describe("By default, the scenario's name."),
  taskQueue: text.optional().describe("By default, the worker options' task queue."),
  signalWithStart: z
    .strictObject({ signal: text.describe('The signal name.'), args })
    .optional()
    .describe('Start the workflow with signal-with-start, so that its first workflow task includes this signal.'),
  startOptions: startOptions
    .optional()
    .describe('More options for client.workflow.start, such as memo or searchAttributes.'),
});

export type ScenarioConfig = z.output<typeof scenario>;

/** In the order of their numbers in `IndexedValueType`, from 1. */
export const SEARCH_ATTRIBUTE_TYPES = ['Text', 'Keyword', 'Int', 'Double', 'Bool', 'Datetime', 'KeywordList'] as const;

/** The config keys of `record` and `rehearse`. */
export const recordingConfigShape = {
  scenarios: z.record(name, scenario).optional().describe('How to start and drive runs, for record and rehearse.'),
  realActivities: z
    .union([z.boolean(), z.array(text)], 'Write true, or a list of activity names.')
    .optional()
    .describe(
      "The worker options' activities that record and rehearse may run, many times each, where a scenario has no fake: true for all. By default none.",
    ),
  devServer: z
    .strictObject({
      path: text.optional().describe('The Temporal CLI. By default `temporal` on PATH, else the SDK downloads one.'),
      searchAttributes: z
        .record(text, z.enum(SEARCH_ATTRIBUTE_TYPES))
        .optional()
        .describe('Custom search attributes to register, with their types.'),
      nexusEndpoints: z
        .record(text, text)
        .optional()
        .describe('Nexus endpoints to register, each with its target task queue.'),
      dynamicConfig: z.record(text, z.unknown()).optional().describe("Values of the server's dynamic config."),
    })
    .optional()
    .describe('The private dev server of record and rehearse.'),
};
