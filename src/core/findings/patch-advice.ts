// Findings describe a change in prose. Only the `fix` command prints code, because it verifies its edit by replay.
import type { Finding } from '../finding.js';
import type { CodeLocation } from './diagnosis-context.js';

const FIX_PROMPT = ' To generate and verify the edit, run:  ';
const DEFAULT_FIX_COMMAND = 'replay-check fix --against git:REF';

export const NONDETERMINISM_SOURCES =
  'a query handler or update validator that changes workflow state or draws a random value, code or an interceptor that depends on isReplaying, or state shared between runs';

/** `text` as a single-quoted JavaScript string literal. */
export function quoteString(text: string): string {
  return `'${JSON.stringify(text).slice(1, -1).replaceAll("'", "\\'").replaceAll('\\"', '"')}'`;
}

/** `advice`, followed by the command that writes the edit. */
export function suggestPatch(advice: string): string {
  return `${advice}${FIX_PROMPT}${DEFAULT_FIX_COMMAND}`;
}

/** `subject` is what differs between the old and the new code, such as "order". */
export function suggestPatchForChange(subject: string): string {
  return suggestPatch(`Use patched() to keep the old ${subject} for open runs.`);
}

export function suggestPatchForAddedStep(location: CodeLocation): string {
  const advice = 'Issue the new step only when patched() returns true.';
  if (!location.package) return suggestPatch(advice);
  const packageAdvice = `If an upgrade of ${location.package.name} added the step, keep the old version until these runs close.`;
  return location.source
    ? suggestPatch(`${packageAdvice} If your own call is new, make it only when patched() returns true.`)
    : packageAdvice;
}

export function hasPatchAdvice({ fix = '' }: Finding): boolean {
  return fix.includes('patched()') || fix.includes(FIX_PROMPT);
}

/** Replaces the `fix` command in the advice of `finding`, or removes it if `command` is undefined. */
export function replaceFixCommand(finding: Finding, command: string | undefined): Finding {
  const [advice = '', previousCommand] = finding.fix?.split(FIX_PROMPT) ?? [];
  if (previousCommand === undefined) return finding;
  return { ...finding, fix: command === undefined ? advice : `${advice}${FIX_PROMPT}${command}` };
}

/** For a finding of a build on a history that the same build recorded: there is no old code to keep. */
export function adviseOnOwnHistory(finding: Finding): Finding {
  if (!hasPatchAdvice(finding)) return finding;
  return {
    ...finding,
    fix: `This build recorded the history, so its code is not deterministic, and a patch cannot help. Look for ${NONDETERMINISM_SOURCES}.`,
  };
}
