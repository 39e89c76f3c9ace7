import type { ParsedConfig } from './config.js';

/** The single-worker config that `workers[workerName]` stands for. Without `workerName`, the config itself. */
export function selectWorkerConfig(config: ParsedConfig, workerName: string | undefined): ParsedConfig {
  const worker = workerName === undefined ? undefined : config.workers?.[workerName];
  if (!worker) return config;
  const { workers, ...shared } = config;
  const { taskQueues, workerFile, builds: buildOverrides, ...own } = worker;
  const builds = Object.entries(shared.builds ?? {}).map(([name, build]) => [
    name,
    { ...build, ...buildOverrides?.[name] },
  ]);
  return {
    ...shared,
    ...own,
    histories: own.histories ?? `${findHistoryDirectory(config)}/${workerName}`,
    ...(shared.builds && { builds: Object.fromEntries(builds) }),
  };
}

/** The first entry of `histories` that is neither a glob nor a file. */
function findHistoryDirectory({ histories = [] }: ParsedConfig): string {
  const directory = [histories].flat().find((entry) => !/[*?{[]|\.(json|jsonl|bin|gz)$/i.test(entry));
  return directory?.replace(/\/$/, '') ?? 'histories';
}
