const GENERIC_WORD_PATTERN = /^(src|lib|apps?|packages|temporal|workers?|workflows?|index|main|module|\.*)$/i;

export interface WorkerNameSource {
  /** The relative paths of the file that creates the worker, and of its workflows. */
  readonly files: readonly string[];
  readonly taskQueues: readonly string[];
}

/** A short, unique name for each worker: from the end of its paths or else from its task queue, with a number if needed. */
export function createWorkerNames(workers: readonly WorkerNameSource[]): string[] {
  const candidateLists = workers.map(({ files, taskQueues }) => [
    ...[1, 2].flatMap((segmentCount) =>
      files.map((file) => listSegments(file).slice(-segmentCount).join('-') || 'main'),
    ),
    // A queue's name often has a version, so it is only used if the path has nothing distinctive.
    listSegments(files[0] ?? '').length === 0 ? sanitizeName(taskQueues[0] ?? '') : '',
  ]);
  const names = new Set<string>();
  for (const candidates of candidateLists) {
    const unique = candidates.find(
      (name, level) =>
        name && !names.has(name) && candidateLists.every((other) => other === candidates || other[level] !== name),
    );
    let name = unique ?? (candidates[0] as string);
    for (let suffix = 2; names.has(name); suffix++) name = `${candidates[0]}-${suffix}`;
    names.add(name);
  }
  return [...names];
}

/** The segments of a path, without the words that most workers' paths have. */
function listSegments(file: string): string[] {
  return file
    .replace(/\.\w+$/, '')
    .split('/')
    .map((segment) =>
      sanitizeName(
        segment
          .split(/[.-]/)
          .filter((word) => !GENERIC_WORD_PATTERN.test(word))
          .join('-'),
      ),
    )
    .filter(Boolean);
}

function sanitizeName(text: string): string {
  return text.replace(/[^\w-]+/g, '-').replace(/^-+|-+$/g, '');
}
