// The script that a team writes today: node stock.cjs WORKFLOWS DIRECTORY [WORKER_OPTIONS]
const fs = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');

const [workflowsPath, directory, optionsModule] = process.argv.slice(2).map((file) => path.resolve(file));
const requireFromProject = createRequire(workflowsPath);
const { DefaultLogger, Runtime, Worker } = requireFromProject('@temporalio/worker');

// The JSON helpers of SDK 1.23, which the agents plugin pins, throw on every file. This does their work with 1.28's.
const parseHistory = optionsModule
  ? require('@temporalio/common/lib/proto-utils').historyFromJSON
  : (history) => history;

function* readHistories() {
  for (const name of fs.readdirSync(directory).sort()) {
    const history = JSON.parse(fs.readFileSync(path.join(directory, name), 'utf8'));
    yield {
      history: parseHistory(history),
      workflowId: history.events[0].workflowExecutionStartedEventAttributes.workflowId,
    };
  }
}

async function main() {
  Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { filter: 'off' } } });
  let options = {};
  if (optionsModule) {
    const { importDefaultExport } = await import('../dist/harness/sdk/user-module.js');
    options = (await importDefaultExport(optionsModule))();
  }
  const counts = { passed: 0, failed: 0 };
  for await (const { error } of Worker.runReplayHistories({ ...options, workflowsPath }, readHistories()))
    counts[error ? 'failed' : 'passed']++;
  console.log(JSON.stringify(counts));
}

main();
