import type { Report } from '../../core/check/report.js';
import type { RehearsalReport } from '../../core/rehearsal/report.js';
import { createRehearsalViewModel } from '../commands/rehearsal-view-model.js';
import { createCheckViewModel } from '../view-model/check-view-model.js';
import type { ReportViewModel } from '../view-model/view-model.js';

const viewModelCache = new WeakMap<object, ReportViewModel>();

/** Computed once for a report, and shared by its reporters. */
export function getViewModel(report: Report | RehearsalReport): ReportViewModel {
  return viewModelCache.getOrInsertComputed(report, () =>
    'rehearsals' in report ? createRehearsalViewModel(report) : createCheckViewModel(report),
  );
}
