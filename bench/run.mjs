// npm run bench [-- SECTION…]: each section measures the product and its reference in this one run.
import os from 'node:os';

const SECTIONS = [
  'check',
  'scale',
  'builds',
  'workers',
  'baseline',
  'interfaces',
  'commands',
  'exploration',
  'continuation',
  'fix',
  'agents',
  'rehearsal',
  'server',
];
const selectedSections = process.argv.length > 2 ? process.argv.slice(2) : SECTIONS;
const unknown = selectedSections.find((name) => !SECTIONS.includes(name));
if (unknown) throw new Error(`There is no section ${unknown}. The sections are: ${SECTIONS.join(', ')}.`);

console.log(`Node ${process.version}, ${os.availableParallelism()} cores, ${os.cpus()[0]?.model}`);
for (const section of selectedSections) {
  const rows = await (await import(`./${section}.mjs`)).default();
  console.log(`\n### ${section}\n\n| Case | Measured | Reference | Ratio | Target |\n|---|---|---|---|---|`);
  for (const { name, measured, reference, ratio, target, met } of rows) {
    console.log(
      `| ${name} | ${measured} | ${reference} | ${Number(ratio).toFixed(2)} | ${target}${met === false ? ' **missed**' : ''} |`,
    );
  }
}
