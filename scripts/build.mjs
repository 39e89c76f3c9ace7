// Compiles src/ to dist/. Types are checked by `npm run typecheck`, which keeps this step quick.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

const tsc = path.join(path.dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin/tsc');
execFileSync(process.execPath, [tsc, '--noCheck'], { stdio: 'inherit' });

// tsc leaves the output of a deleted source behind, and it would be packed.
for (const name of readdirSync('dist', { recursive: true })) {
  const stem = /^(.+)\.d\.ts$/.exec(name)?.[1];
  if (stem && !existsSync(`src/${stem}.ts`))
    for (const end of ['.js', '.d.ts']) rmSync(`dist/${stem}${end}`, { force: true });
}

// Each generate-*.mjs writes derived files into dist/.
for (const script of readdirSync(import.meta.dirname).sort()) {
  if (script.startsWith('generate-')) await import(`./${script}`);
}
