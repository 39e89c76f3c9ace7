import type { Problem } from '../error.js';
import { getFindingsStatus } from '../finding-kinds.js';
import { addRun, EMPTY_RUN_SET, type HistoryBasis, type RunReference, type RunSet } from '../patches/history-basis.js';
import {
  hasStaticId,
  isSdkPatch,
  mayHavePatchId,
  type PatchCallLocation,
  type PatchCallSite,
  toCallLocations,
} from '../patches/patch-call-site.js';
import { type ProbedReplay, wasReplayed } from '../patches/patch-usage.js';
import type { ExitCode } from '../status.js';
import { compareText } from '../text.js';

/** A statement or a branch in the user's code, by the line on which it starts. */
export interface CodeLine {
  readonly file: string;
  readonly line: number;
  readonly probe: number;
}

export interface LineCount {
  readonly covered: number;
  readonly total: number;
  /** Rounded down to one decimal, so that only full coverage reads 100. */
  readonly percent: number;
}

export interface FileCoverage extends LineCount {
  readonly file: string;
  /** Each line that has code, with the number of histories that ran it. */
  readonly lines: readonly { readonly line: number; readonly histories: number }[];
}

export interface GateCoverage {
  readonly id: string;
  readonly calls: readonly PatchCallLocation[];
  /** The histories in which `patched` was false, and those in which it was true. */
  readonly oldPath: number;
  readonly newPath: number;
}

export interface Coverage {
  readonly version: 1;
  readonly exit: ExitCode;
  readonly basis: HistoryBasis;
  readonly workflowTypes: readonly { readonly name: string; readonly histories: number }[];
  /** Each patch that has two paths. */
  readonly gates: readonly GateCoverage[];
  readonly files: readonly FileCoverage[];
  readonly lines: LineCount;
  /** The minimum line coverage, in percent. */
  readonly threshold?: number;
  /** These cover nothing. */
  readonly notReplayed: RunSet;
  readonly problems: readonly Problem[];
}

export function createLineCount(covered: number, total: number): LineCount {
  return { covered, total, percent: total === 0 ? 0 : Math.floor((covered * 1000) / total) / 10 };
}

function incrementCount<K>(counts: Map<K, number>, key: K): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** Counts what the recorded tasks of histories ran. */
export class CoverageCollector {
  notReplayed = EMPTY_RUN_SET;
  /** Those of them with the status `error`. */
  unchecked = EMPTY_RUN_SET;
  readonly #types = new Map<string, number>();
  readonly #probes = new Map<number, number>();
  readonly #paths = { old: new Map<string, number>(), new: new Map<string, number>() };

  add(replay: ProbedReplay, run: RunReference): void {
    const { findings, workflowType, gates = [], executedProbes = [] } = replay;
    if (!wasReplayed(replay)) {
      const failedRun = { ...run, fault: findings[0]?.message ?? '' };
      this.notReplayed = addRun(this.notReplayed, failedRun);
      if (getFindingsStatus(findings) === 'error') this.unchecked = addRun(this.unchecked, failedRun);
      return;
    }
    if (getFindingsStatus(findings) === 'unchecked') return;
    incrementCount(this.#types, workflowType);
    for (const probe of executedProbes) incrementCount(this.#probes, probe);
    for (const { id, taken, live, deprecated } of gates) {
      if (!live && !deprecated && !isSdkPatch(id)) incrementCount(this.#paths[taken ? 'new' : 'old'], id);
    }
  }

  summarizeWorkflowTypes(exported: readonly string[]): Coverage['workflowTypes'] {
    // The default export runs every type that has no export of its own.
    const others = [...this.#types].reduce((sum, [name, count]) => sum + (exported.includes(name) ? 0 : count), 0);
    return exported.map((name) => ({
      name,
      histories: (this.#types.get(name) ?? 0) + (name === 'default' ? others : 0),
    }));
  }

  summarizeGates(sites: readonly PatchCallSite[]): GateCoverage[] {
    const branching = sites.filter(({ call }) => call === 'patched');
    const staticSites = branching.filter(hasStaticId);
    const ids = new Set([...staticSites.map(({ id }) => id), ...this.#paths.old.keys(), ...this.#paths.new.keys()]);
    return [...ids].sort(compareText).map((id) => {
      const patchSites = staticSites.filter((site) => site.id === id);
      return {
        id,
        calls: toCallLocations(
          patchSites.length > 0 ? patchSites : branching.filter((site) => mayHavePatchId(site, id)),
          (probe) => this.#probes.has(probe),
        ),
        oldPath: this.#paths.old.get(id) ?? 0,
        newPath: this.#paths.new.get(id) ?? 0,
      };
    });
  }

  /** A line counts as often as the most-run statement or branch that starts on it. */
  summarizeFiles(code: readonly CodeLine[]): FileCoverage[] {
    const files = new Map<string, Map<number, number>>();
    for (const { file, line, probe } of code) {
      const lines = files.get(file) ?? new Map<number, number>();
      files.set(file, lines.set(line, Math.max(lines.get(line) ?? 0, this.#probes.get(probe) ?? 0)));
    }
    return [...files]
      .sort(([a], [b]) => compareText(a, b))
      .map(([file, counts]) => {
        const lines = [...counts].sort(([a], [b]) => a - b).map(([line, histories]) => ({ line, histories }));
        return { file, ...createLineCount(lines.filter(({ histories }) => histories > 0).length, lines.length), lines };
      });
  }
}
