import type { Finding } from '../finding.js';
import type { RejectedReplayContext } from './diagnosis-context.js';
import { formatStepName } from './display.js';

const MINIFIED_NAME = /^[a-z_$][\w$]?$/i;

/** A child workflow that is started by function reference gets the function's `name`, which a bundler can change. */
export function detectChildNameMangled(context: RejectedReplayContext): Finding | undefined {
  const { expected, actual, workflowFunctionNames } = context;
  if (expected?.kind !== 'child' || actual?.kind !== 'child' || expected.name === actual.name) return undefined;
  if (workflowFunctionNames?.has(actual.name)) return undefined;
  const isRenamedExport = workflowFunctionNames?.get(expected.name) === actual.name;
  const isMinified = MINIFIED_NAME.test(actual.name);
  if (!isRenamedExport && !isMinified) return undefined;

  const [recordedName, replayedName] = [expected, actual].map((step) => formatStepName(context, step));
  const cause = isMinified ? 'A minifier has renamed the function' : 'The function is exported under a different name';
  return {
    kind: 'step-renamed',
    message: `The history records child workflow ${recordedName}, and the build starts ${replayedName}, which its bundle does not export. ${cause}, and the SDK uses the function's name as the workflow type. New runs would fail too.`,
    fix: isMinified
      ? 'Turn minification off, make the minifier keep function names (keep_fnames in terser), or pass the workflow type as a string.'
      : 'Pass the exported name as a string, or give the function that name.',
  };
}
