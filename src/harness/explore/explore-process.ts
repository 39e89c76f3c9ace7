// The entry of a build's explorer process.
import { serveRpc } from '../process/serve.js';
import { createExploreService } from './explore-service.js';

serveRpc(createExploreService());
