import { Argument } from 'commander';
import { getCacheDirectory } from '../../harness/cache-directory.js';
import { escapeLine, formatCount } from '../../report/format/text.js';
import { printOutput } from '../output/progress.js';
import type { CliCommand } from './command.js';

const formatMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

export const cacheCommand: CliCommand = {
  name: 'cache',
  declare(command) {
    command
      .description('show or clear the cache of installs, builds and bundles')
      .addArgument(new Argument('[action]', 'what to do').choices(['show', 'clear']).default('show'));
  },
  async run([action]) {
    const { clearCache, measureCache } = await import('../../harness/build/cache-contents.js');
    const usages = await measureCache();
    const total = formatMegabytes(usages.reduce((sum, { bytes }) => sum + bytes, 0));
    const directory = escapeLine(getCacheDirectory());
    if (action === 'clear') {
      await clearCache();
      printOutput(`Cleared ${total} from ${directory}`);
      return 0;
    }
    const rows = usages.map(
      ({ name, entries, bytes }) =>
        `  ${name.padEnd(12)}${formatCount(entries, 'entry', 'entries').padEnd(13)}${formatMegabytes(bytes).padStart(10)}`,
    );
    printOutput([`${directory} holds ${total}`, ...rows].join('\n'));
    return 0;
  },
};
