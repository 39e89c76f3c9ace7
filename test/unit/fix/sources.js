import { ChangeFinder } from '../../../src/harness/fix/diff/change-finder.ts';
import { TreeComparison } from '../../../src/harness/fix/diff/tree-comparison.ts';
import { SourceTree } from '../../../src/harness/fix/source/source-tree.ts';

/** `files` is the text of workflows.ts, or texts by path. */
export function createTree(files) {
  const texts = new Map(Object.entries(typeof files === 'string' ? { 'workflows.ts': files } : files));
  return new SourceTree(texts, [...texts.keys()][0]);
}

export function createFinder(oldFiles, newFiles) {
  return new ChangeFinder(new TreeComparison(createTree(oldFiles), createTree(newFiles)));
}

export const HEADER = "import * as wf from '@temporalio/workflow';\nconst act = wf.proxyActivities({});\n";

/** A module whose workflow `order` has these lines as its body. */
export function createWorkflow(body, topLevel = '') {
  return `${HEADER}${topLevel}export async function order(input) {\n${body.replace(/^(?=.)/gm, '  ')}\n}\n`;
}
