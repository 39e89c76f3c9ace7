// The script that a team writes today for a server: node stock-server.cjs WORKFLOWS ADDRESS QUERY
const { Client, Connection } = require('@temporalio/client');
const { DefaultLogger, Runtime, Worker } = require('@temporalio/worker');

const [workflowsPath, address, query] = process.argv.slice(2);

async function main() {
  Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { filter: 'off' } } });
  const connection = await Connection.connect({ address });
  const histories = new Client({ connection }).workflow.list({ query }).intoHistories();
  const counts = { passed: 0, failed: 0 };
  for await (const { error } of Worker.runReplayHistories({ workflowsPath }, histories))
    counts[error ? 'failed' : 'passed']++;
  console.log(JSON.stringify(counts));
  await connection.close();
}

main();
