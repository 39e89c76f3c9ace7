// The HTML report's script and style are not compiled, so they are copied to where the reporter reads them.
import { cpSync } from 'node:fs';

for (const name of ['page.js', 'page.css']) {
  cpSync(
    new URL(`../src/report/reporters/html/${name}`, import.meta.url),
    new URL(`../dist/report/reporters/html/${name}`, import.meta.url),
  );
}
