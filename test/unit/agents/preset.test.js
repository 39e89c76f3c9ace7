// The parts of replay-check/openai-agents that need no plugin.
import { expect, test } from 'vitest';
import { disableTraceExport } from '../../../src/harness/sdk/agent-trace-export.js';
import { agentsWorkerOptions, scriptedModels } from '../../../src/openai-agents/index.js';

test("agentsWorkerOptions keeps the user's webpack hook, and requires the plugin", () => {
  const { bundlerOptions } = agentsWorkerOptions({
    plugins: [{ name: 'plugin', configureBundler: (options) => options }],
    bundlerOptions: { webpackConfigHook: () => ({ resolve: { alias: { a: 'b' } } }) },
  });
  expect(bundlerOptions.webpackConfigHook({}).resolve).toEqual({
    alias: { a: 'b' },
    conditionNames: ['require', 'browser', 'default'],
  });
  expect(() => agentsWorkerOptions({})).toThrow('needs the plugin');
});

test('a trace provider that loads later accepts no processor', () => {
  disableTraceExport();
  let processors = ['earlier'];
  const key = Symbol.for('openai.agents.core.traceProvider');
  globalThis[key] = {
    setProcessors: (list) => {
      processors = list;
    },
    registerProcessor: (processor) => processors.push(processor),
  };
  globalThis[key].setProcessors([{}]);
  globalThis[key].registerProcessor({});
  expect(processors).toEqual([]);
});

test('a call that the script does not cover says what is missing', async () => {
  const model = scriptedModels({ Be: ['short'], 'Be kind': [{ handoff: 'Nobody' }], Idle: [] }).getModel('m');
  const callModel = (systemInstructions) => model.getResponse({ systemInstructions, input: 'Hi', handoffs: [] });
  expect((await callModel('Be brief')).output[0].content[0].text).toBe('short');
  await expect(callModel('Be kind')).rejects.toThrow('no handoff to "Nobody"');
  await expect(callModel('Idle')).rejects.toThrow('no reply 1 for "Idle"');
  await expect(callModel('Other')).rejects.toThrow('No key of the script');
});
