// A second run of the tool: prepares one build, and prints it or its error.
import { toProblem } from '../../../dist/core/error.js';
import { prepareBuild } from '../../../dist/harness/build/prepare.js';
import { EventStream } from '../../../dist/harness/events.js';

// Past a limit on file size, writes then fail as they do on a full disk.
process.on('SIGXFSZ', () => {});

const [directory, spec] = process.argv.slice(2);
const events = new EventStream();
const steps = [];
events.subscribe('activity', ({ message }) => steps.push(message));
const outcome = await prepareBuild({ name: 'b', workflows: 'workflows.js', ...JSON.parse(spec) }, directory, {
  events,
}).catch(toProblem);
console.log(JSON.stringify({ ...outcome, steps }));
