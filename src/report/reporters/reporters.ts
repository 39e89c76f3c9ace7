import { ReplayCheckError } from '../../core/error.js';
import type { Reporter } from './reporter.js';

export type { ReportContext } from '../format/report-context.js';
export type { AnyReport, Reporter, ReporterOutput } from './reporter.js';

/** Every reporter, loaded when it is used. */
export const REPORTERS = {
  terminal: async () => (await import('./terminal.js')).renderTerminal,
  json: async () => (await import('./json.js')).renderJson,
  junit: async () => (await import('./junit.js')).renderJunit,
  github: async () => (await import('./github.js')).renderGithub,
  markdown: async () => (await import('./markdown.js')).renderMarkdown,
  html: async () => (await import('./html.js')).renderHtml,
} satisfies Record<string, () => Promise<Reporter>>;

export type ReporterName = keyof typeof REPORTERS;

export function createUnknownReporterError(name: string, names: readonly string[]): ReplayCheckError {
  return new ReplayCheckError('bad-flag', `There is no reporter "${name}".`, {
    next: `The reporters are: ${names.join(', ')}.`,
  });
}
