// The main example: a change to the OpenAI Agents plugin that forwards agent hooks. See fixtures/agents/README.md.
const patch = 'openai-agents.forward-agent-hooks';
const main = { folder: 'fixtures/agents' };
const gated = { ...main, workerOptions: 'hooks/gated.ts' };
const steps = [{ hold: 'waiting', during: 'fetchValue' }];

export default {
  workflows: 'hooks/workflows.ts',
  workerOptions: 'worker-options.ts',
  histories: 'histories/agent-hooks',
  baseline: 'main',
  builds: {
    main,
    gated,
    ungated: { ...gated, ungate: [patch] },
    rollback: { ...gated, declinePatches: [patch] },
  },
  realActivities: true,
  control: 'fetchValue',
  // Each agent run loads the agents SDK, and the goldens lead the search to the listeners. With no history, use --runs 2000.
  explore: { runs: 60 },
  scenarios: {
    plain: { workflow: 'lookUp', args: [{ listeners: false }], steps, builds: ['main', 'gated'] },
    listeners: { workflow: 'lookUp', args: [{ listeners: true }], steps, builds: ['main', 'gated'] },
  },
  expect: [
    {
      build: ['main', 'ungated'],
      marker: patch,
      status: 'nondeterministic',
      reason: 'A build without the gate rejects its marker, so the way back is to decline the patch.',
    },
    {
      build: 'ungated',
      history: ['**/main/listeners.??????.json', '**/main-to-gated/listeners.*', '**/rollback/listeners.*'],
      status: 'nondeterministic',
      finding: 'step-added',
      reason: 'With no gate, listeners start a second turn in runs that ended without one.',
    },
  ],
};
