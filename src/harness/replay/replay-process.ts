// The entry point of a build's replay process.
import { serveRpc } from '../process/serve.js';
import { createReplayService } from './replay-service.js';

serveRpc(createReplayService());
