// The entry of a build's live process.
import { serveRpc } from '../process/serve.js';
import { createLiveService } from './service.js';

serveRpc(createLiveService());
