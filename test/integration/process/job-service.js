import { serveRpc } from '../../../dist/harness/process/serve.js';
import { runWithStallTimeout, runWorkflowCode } from '../../../dist/harness/process/watchdog.js';

const throwError = (message) => Promise.reject(new Error(message));

serveRpc({
  echo: (value) => value,
  throwError,
  exitProcess: () => process.exit(3),
  stall: () => runWithStallTimeout(200, () => new Promise(() => {})),
  loop: () =>
    runWorkflowCode(200, () => {
      for (;;);
    }),
});
