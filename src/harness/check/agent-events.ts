import { type AgentEvent, deriveAgentEvents } from '../../core/agents/events.js';
import { createAgentTranscript } from '../../core/agents/model-results.js';
import type { HistorySource } from '../../core/history/history.js';
import { extractRecordedSteps } from '../../core/steps/recorded-steps.js';
import { isProblem, readSource } from '../history/read.js';
import type { AnalyzedHistory } from '../replay/replayer.js';

/** The agent events of each history in `source`. Those that a build derived are preferred, because it has the codecs. */
export function collectAgentEvents(
  source: HistorySource,
  resultsByBuild: readonly (readonly AnalyzedHistory[])[],
  showPayloads = false,
): readonly AgentEvent[] {
  const complete = resultsByBuild.find((buildResults) =>
    buildResults.every(({ analysis: examination }) => examination.agentEvents),
  );
  if (complete) return complete.flatMap(({ analysis: examination }) => examination.agentEvents ?? []);
  return readSource(source).flatMap((history) => {
    if (isProblem(history)) return [];
    const recording = extractRecordedSteps(history);
    const agentTranscript = createAgentTranscript(history, recording, showPayloads || !source.confidential);
    return agentTranscript ? deriveAgentEvents(history, recording, agentTranscript) : [];
  });
}
