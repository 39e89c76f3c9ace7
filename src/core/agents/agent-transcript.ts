import type { Finding } from '../finding.js';
import type { Payload } from '../history/history.js';
import { decodePayloadValue } from '../history/payload.js';
import type { StepRow } from '../steps/alignment.js';
import type { RecordedSteps } from '../steps/recorded-steps.js';
import type { Step } from '../steps/step.js';
import { type AgentRun, type AgentStep, groupAgentRuns, type ModelResultLookup, type ToolCall } from './agent-runs.js';
import { findDialect } from './dialect.js';
import type { AgentDialect } from './dialect-types.js';

export interface AgentTranscriptSource {
  readonly recording: RecordedSteps;
  /** The recorded model calls that completed, each with its result after the codecs. */
  readonly results: readonly (readonly [Step, Payload | undefined])[];
  readonly replayed?: readonly Step[] | undefined;
  /** Whether payload values may be shown. The names of models and inline tools occur only in payloads. */
  readonly showValues: boolean;
}

/** The steps of an agent workflow, grouped into turns, steps, tools, handoffs and nested agents. */
export class AgentTranscript {
  /** The recorded runs. */
  readonly runs: readonly AgentRun[];
  readonly showValues: boolean;
  readonly #dialect: AgentDialect;
  readonly #agentItemsByStep = new Map<Step, AgentStep | ToolCall>();

  /** Undefined if none of the steps is a model call. */
  static create(source: AgentTranscriptSource): AgentTranscript | undefined {
    const dialect = findDialect(source.recording.steps, source.replayed ?? []);
    return dialect && new AgentTranscript(dialect, source);
  }

  private constructor(dialect: AgentDialect, { recording, results, replayed = [], showValues }: AgentTranscriptSource) {
    // Each replayed call receives the result of the recorded call with the same id.
    const resultsById = new Map(
      results.map(([{ id, eventId = 0, task }, result]) => [
        id,
        { eventId: Number(recording.outcomes.get(eventId)?.eventId ?? task), value: decodePayloadValue(result) },
      ]),
    );
    const getResult: ModelResultLookup = ({ id }) => resultsById.get(id);
    this.#dialect = dialect;
    this.showValues = showValues;
    this.runs = groupAgentRuns(dialect, recording.steps, getResult);
    for (const { steps } of [...this.runs, ...groupAgentRuns(dialect, replayed, getResult)]) {
      for (const step of steps) {
        this.#agentItemsByStep.set(step.call, step);
        for (const tool of step.tools) if (tool.step) this.#agentItemsByStep.set(tool.step, tool);
      }
    }
  }

  /** Such as "turn 1, step 2: model call gpt-5" or "turn 1, step 2: tool `name`". Undefined outside an agent run. */
  formatLabel(step: Step, name = step.name): string | undefined {
    const item = this.#agentItemsByStep.get(step);
    if (!item) return undefined;
    if ('owner' in item) return `${this.#formatStepPath(item.owner)}: tool ${name}`;
    const { streamed, model } = item.request;
    return `${this.#formatStepPath(item)}: ${streamed ? 'streamed ' : ''}model call${this.#formatName(model)}`;
  }

  /** The prompt of an agent run's first model call, '' for its later calls, and undefined for any other step. */
  getPrompt(step: Step): string | undefined {
    const item = this.#agentItemsByStep.get(step);
    if (!item || 'owner' in item) return undefined;
    return (item.number === 1 && item.request.prompt && JSON.stringify(item.request.prompt)) || '';
  }

  /** The reply to a model call, such as "calls tool fetchValue, hands off by transfer_to_billing". */
  describeReply(
    step: Step,
    formatStepName: (step: Step) => string,
  ): { readonly action: string; readonly text: string } | undefined {
    const item = this.#agentItemsByStep.get(step);
    if (!item || 'owner' in item || !item.reply) return undefined;
    const actions = item.tools.map(({ name, handoff, nested, step: toolStep }) => {
      if (handoff) return `hands off${this.showValues ? ` by ${name}` : ''}`;
      return `calls ${nested ? 'nested agent' : 'tool'}${toolStep ? ` ${formatStepName(toolStep)}` : this.#formatName(name)}`;
    });
    return {
      action: `${this.#formatStepPath(item)}: the model ${actions.join(', ') || 'answers'}`,
      text: item.reply.text && JSON.stringify(item.reply.text),
    };
  }

  /** Prefixes the message of a finding about `row` with its turn and step, and with what changed in the request. */
  annotateFinding(finding: Finding, row: StepRow): Finding {
    const [recorded, replayed] = [row.recorded, row.replayed].map((step) => step && this.#agentItemsByStep.get(step));
    const item = finding.kind === 'step-removed' ? (recorded ?? replayed) : (replayed ?? recorded);
    if (!item) return finding;
    const step = 'owner' in item ? item.owner : item;
    const startsTurn = item === step && step.number === 1 && !step.run.parent;
    const turn = `turn ${step.run.turn}`;

    let prefix = `${this.#formatStepPath(step)}:`;
    if (startsTurn && !this.runs.some((run) => run.turn === step.run.turn)) prefix = `${turn} was never recorded.`;
    else if (startsTurn && !replayed && /^(step-removed|ends-early)$/.test(finding.kind))
      prefix = `${turn} is not started by this build.`;
    else if (recorded && replayed && !('owner' in recorded || 'owner' in replayed))
      prefix += this.#describeChanges(finding, recorded, replayed);
    return { ...finding, message: `${prefix} ${finding.message}` };
  }

  #describeChanges({ kind, differences = [] }: Finding, recorded: AgentStep, replayed: AgentStep): string {
    if (kind !== 'input-changed' && kind !== 'options-changed') return '';
    const subjects = new Set(
      differences.flatMap(({ path }) =>
        path.startsWith('options.') ? 'the activity options' : (this.#dialect.describeInputPath(path) ?? []),
      ),
    );
    const [before, after] = [recorded.request.model, replayed.request.model];
    const sentences = [
      ...(this.showValues && subjects.delete('the model') ? [`the model changed from ${before} to ${after}`] : []),
      ...(subjects.size > 0 ? [`${new Intl.ListFormat('en-GB').format(subjects)} changed`] : []),
    ];
    return sentences.length > 0 ? ` ${sentences.join('; ')}.` : '';
  }

  #formatStepPath({ run: { turn, parent }, number }: AgentStep): string {
    const run = parent
      ? `${this.#formatStepPath(parent.owner)} › nested agent${this.#formatName(parent.name)}`
      : `turn ${turn}`;
    return `${run}, step ${number}`;
  }

  #formatName(name: string | undefined): string {
    return name && this.showValues ? ` ${name}` : '';
  }
}
