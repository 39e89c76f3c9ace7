// The entry of a replay process for `coverage`: it reports the statements and branches that each history executes.
import { serveRpc } from '../process/serve.js';
import { createInstrumentedService } from './instrumented-service.js';

serveRpc(createInstrumentedService({ probeLines: true }));
