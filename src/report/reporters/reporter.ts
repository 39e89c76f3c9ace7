import type { Report } from '../../core/check/report.js';
import type { RehearsalReport } from '../../core/rehearsal/report.js';
import type { ReportContext } from '../format/report-context.js';

export type AnyReport = Report | RehearsalReport;

/** A reporter's text. `jobSummary` is appended to the file in `GITHUB_STEP_SUMMARY`. */
export type ReporterOutput = string | { readonly text: string; readonly jobSummary: string };

export type Reporter = (report: AnyReport, context: ReportContext) => ReporterOutput;
